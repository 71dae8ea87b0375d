# yaml-language-server: $schema=../../schema/lab.config.schema.json
version: 1
plugins:
  - name: audit-log
    source: { type: package, path: . }
    expectedWrites: [.audit]
configs:
  - { name: audit-log, plugins: [audit-log] }
scenarios:
  - name: records-success-and-failure
    fixture: project
    steps:
      - call: { tool: read, input: { path: notes.txt } }
        expect:
          result: { contains: coffee }
          file:
            path: .audit/tools.jsonl
            mode: "600"
            jsonLines: { count: 1, last: { tool: read, ok: true } }
      - call: { tool: read, input: { path: absent.txt } }
        expect:
          error: { contains: absent.txt }
          file:
            path: .audit/tools.jsonl
            jsonLines: { count: 2, last: { tool: read, ok: false } }
