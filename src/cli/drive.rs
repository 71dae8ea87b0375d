//! `lab-ci drive`, which `npm/lab-ci/lib` starts. Each line of its input is a request, and gets a line in answer.

use std::sync::mpsc::{self, Receiver};

use anyhow::Result;
use serde_json::{Value, json};

use super::options::{Hosts, Machinery};
use super::target::Target;
use crate::exit::Exit;
use crate::manifest::given::Test;
use crate::programs::client::{self, Answer, Request};
use crate::run::client::{Client, answer_of, serve};
use crate::sandbox::Scratch;
use crate::say;

#[derive(clap::Args)]
pub struct Args {
    /// Print the JSON Schema of the requests and answers
    #[arg(long)]
    schema: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    hosts: Hosts,
    #[command(flatten)]
    machinery: Machinery,
}

struct Streams<'a> {
    args: &'a Args,
    scratch: &'a Scratch,
    lines: Receiver<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    if args.schema {
        say!("{:#}", client::json_schema());
        return Ok(Exit::Passed);
    }
    let (engine, (heard, lines)) = (args.machinery.engine()?, mpsc::channel());
    std::thread::spawn(move || {
        let _ = std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| heard.send(line));
        // The test's process has gone, perhaps in the midst of a build or a step.
        let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTERM);
    });
    let mut streams = Streams { args: &args, scratch: &engine.scratch, lines };
    if let Err(error) = serve(&engine, &mut streams) {
        streams.answer(answer_of(Err(error)));
    }
    Ok(Exit::Passed)
}

impl Client for Streams<'_> {
    fn next(&mut self) -> Option<Request> {
        loop {
            match serde_json::from_str(&self.lines.recv().ok()?) {
                Ok(request) => return Some(request),
                Err(error) => self.answer(Answer::Failed(error.to_string())),
            }
        }
    }

    fn answer(&mut self, answer: Answer) {
        say!("{}", json!(answer));
    }

    fn test(&self, opening: Value) -> Result<Test> {
        let test = self.args.target.load(self.scratch)?.for_test(opening)?;
        let named = self.args.hosts.named(&test.manifest)?.into_iter().next();
        Ok(Test { opencode: test.opencode.or(named.map(|request| request.version)), ..test })
    }
}
