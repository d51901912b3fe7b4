//! `fifteen completions`

mod common;

use common::{Run, Sandbox};

#[test]
fn every_shell_gets_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "elvish", "PowerShell"] {
        let script = Sandbox::new().run(&format!("completions {shell}")).succeeded().stdout;
        assert!(["fifteen", "riddle", "metric"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
#[cfg(unix)]
fn bash_completes_a_riddles_name() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.run("completions bash").succeeded().stdout);
    let press_tab = r#"source "$0"; COMP_WORDS=(fifteen riddle cor); COMP_CWORD=2
                       _fifteen fifteen cor riddle; echo "${COMPREPLY[@]}""#;
    let run = Run::of(std::process::Command::new("bash").args(["-c", press_tab]).arg(sandbox.path("script")));
    assert_eq!(run.succeeded().stdout, "corn-maze\n");
}

#[test]
fn an_unknown_shell_gets_the_list() {
    Sandbox::new().run("completions csh").failed(2, &["csh", "bash", "zsh"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(Sandbox::new().command("completions bash").stdout(writer));
    assert_eq!(run.succeeded().stderr, "");
}
