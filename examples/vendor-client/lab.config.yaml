# yaml-language-server: $schema=../../schema/lab.config.schema.json
version: 1
env: { TICKETS_TOKEN: not-a-real-token }
plugins:
  - name: vendor-client
    source: { type: package, path: . }
    expectTools: [ticket_create]
    allow: { builtins: [webfetch] }
configs:
  - { name: vendor-client, plugins: [vendor-client] }
services:
  - name: tickets
    hosts: [api.tickets.example]
    routes:
      - method: POST
        path: /v1/tickets
        responses:
          - { status: 201, json: { id: T-1 } }
          - { status: 503 }
scenarios:
  - name: files-one-ticket
    steps:
      - call: { tool: ticket_create, input: { title: Printer on fire } }
        expect:
          result: { contains: T-1 }
          tools: { offered: ticket_create, notOffered: webfetch }
          service:
            name: tickets
            method: POST
            path: /v1/tickets
            headers: { authorization: Bearer not-a-real-token }
            json: { title: Printer on fire }
            count: 1
      - call: { tool: ticket_create, input: { title: Still on fire } }
        expect:
          error: { contains: "503" }
          service: { name: tickets, count: 1 }
