# yaml-language-server: $schema=../../schema/lab.config.schema.json
version: 1
opencode: { versions: [2.2.5, 1.19.5] }
plugins:
  - name: memory-daemon
    source: { type: package, path: . }
    daemons: [daemon.js]
configs:
  - { name: memory-daemon, plugins: [memory-daemon] }
scenarios:
  - name: remembers-across-a-restart
    steps:
      - expect:
          process: { command: daemon.js }
          file: { path: ~/.local/state/lab-memory/heartbeat.json, json: { alive: true }, maxAgeMs: 1000 }
      - prompt: "remember: the deploy day is Thursday"
        expect:
          file: { path: ~/.local/state/lab-memory/memory.txt, content: { contains: Thursday } }
      - restart: true
        expect:
          process: { command: daemon.js }
      - prompt: When do we deploy?
        expect:
          # With its tags, because the session's own history holds the sentence too.
          request: { contains: <memory>the deploy day is Thursday</memory> }
