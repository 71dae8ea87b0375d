/**
 * @typedef {object} Tools
 * @property {(tool: { name: string, description: string, input: object, execute(input: { title: string }): Promise<{ content: string }> }) => void} add
 * @property {(id: string) => void} remove
 */
/** @typedef {{ tool: { transform(edit: (tools: Tools) => void): Promise<unknown> } }} Context */

/** @param {{ title: string }} ticket */
async function createTicket({ title }) {
  const response = await fetch("https://api.tickets.example/v1/tickets", {
    method: "POST",
    headers: { authorization: `Bearer ${process.env.TICKETS_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ title }),
  });
  if (!response.ok) throw new Error(`the ticket service answered ${response.status}`);
  const { id } = /** @type {{ id: string }} */ (await response.json());
  return { content: `Created ticket ${id}.` };
}

export default {
  id: "lab.vendor-client",
  /** @param {Context} context */
  async setup({ tool }) {
    await tool.transform((tools) => {
      const input = { type: "object", properties: { title: { type: "string" } }, required: ["title"] };
      tools.add({ name: "ticket_create", description: "Files a ticket.", input, execute: createTicket });
      // Or else the model could reach the vendor around this plugin.
      tools.remove("webfetch");
    });
  },
};
