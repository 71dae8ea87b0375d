// Only the part of the host that this plugin uses, so that the example installs nothing but its compiler.
declare const console: { error(line: string): void };

interface EchoTool {
  name: string;
  description: string;
  input: object;
  execute(input: { text: string }): Promise<{ content: string }>;
}

interface Context {
  options: { prefix?: string };
  tool: { transform(edit: (tools: { add(tool: EchoTool): void }) => void): Promise<unknown> };
}

export default {
  id: "lab.example",
  async setup(context: Context) {
    const prefix = context.options.prefix ?? "echo";
    await context.tool.transform((tools) =>
      tools.add({
        name: "example_echo",
        description: "Repeats the given text.",
        input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
        execute: async ({ text }) => ({ content: `${prefix}: ${text}` }),
      }),
    );
    console.error("[example] ready");
    return () => console.error("[example] closed");
  },
};
