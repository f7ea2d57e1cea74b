//! The help and the shells' completions.

use super::ibpack;

fn commands() -> Vec<String> {
    let help = ibpack("--help", "").ok();
    let list = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let names = list.lines().map(|line| line.split_whitespace().next().unwrap());
    let names = Vec::from_iter(names.filter(|name| *name != "help").map(String::from));
    assert!(names.len() >= 14);
    names
}

#[test]
fn the_help_of_each_command_has_an_example_whose_options_exist() {
    for command in commands() {
        let help = ibpack(&format!("{command} --help"), "").ok();
        let (options, examples) = help.split_once("\nExample").expect(&command);
        let examples = examples.replace("\\\n", "");
        let call = format!("ibpack {command} ");
        let calls = Vec::from_iter(examples.lines().filter_map(|line| line.split_once(&call)));
        assert!(!calls.is_empty(), "{help}");
        let words = calls.iter().flat_map(|(_, rest)| rest.split_whitespace());
        for flag in words.filter(|word| word.starts_with('-') && *word != "--") {
            assert!(
                options.split([' ', ',', '\n']).any(|it| it == flag),
                "ibpack {command} has no {flag}"
            );
        }
    }
}

#[test]
fn each_shell_is_told_every_command() {
    let commands = commands();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = ibpack(&format!("completions {shell}"), "").ok();
        assert!(commands.iter().all(|command| script.contains(command)), "{shell}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_commands_options_and_values() {
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, ibpack("completions bash", "").ok()).unwrap();
    let complete = |words: &str| {
        let program = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _ibpack ibpack "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[*]}""#;
        let mut bash = std::process::Command::new("bash");
        let run = bash.args(["-c", program]).arg(script.path()).args(words.split(' '));
        String::from_utf8(run.output().unwrap().stdout).unwrap()
    };
    assert_eq!(complete("ibpack ver"), "verify");
    assert_eq!(complete("ibpack verify --allow"), "--allow-unknown");
    assert_eq!(complete("ibpack generate --fault missing"), "missing-first missing-last");
    assert_eq!(complete("ibpack mlx5-log --qu"), "--queue");
}
