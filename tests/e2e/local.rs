//! Plugins that are files in `.opencode/plugins`, and not packages.

use crate::lab::Lab;

const GUARD: &str = r#"
type Call = { tool: string; input: { path?: string } };

export default {
  id: "guard",
  async setup(ctx: any) {
    await ctx.tool.hook("execute.before", ({ input }: Call) => {
      if (input.path?.endsWith(".env")) throw new Error("that file is private");
    });
  },
};
"#;

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_project_with_one_plugin_file_is_tested() {
    let lab = Lab::new();
    let ran = lab.write(".opencode/plugins/guard.ts", GUARD).run(&[]).passes_cleanly().passed("model.tool-hooks");
    assert_eq!(ran.report().facts.environment.opencode_version, "2.2.5");

    lab.write(".opencode/plugins/guard.ts", GUARD.replace("path?.ends", "path.ends"));
    lab.run(&[".opencode/plugins/guard.ts", "--tier", "model"]).exits(1).says(".opencode/plugins/guard.ts:8");
}

#[test]
fn a_v1_file_gets_the_dependencies_of_its_folder() {
    let lab = Lab::new();
    let source =
        "import pad from 'left-pad';\nexport const Padder = async () => ({ config: async () => void pad('a', 2) });\n";
    lab.write(".opencode/plugin/padder.js", source)
        .write(".opencode/package.json", r#"{ "dependencies": { "left-pad": "1.3.0" } }"#);
    let smoke = ["--opencode", "1.19.5", "--tier", "smoke"];
    lab.run(&smoke).passes_cleanly().passed("runtime.plugins-active");
    lab.write(".opencode/package.json", "{}").run(&smoke).exits(1).says("left-pad");
}
