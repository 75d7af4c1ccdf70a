//! `physlint server`, through the protocol.

use std::io::BufReader;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::support::project::{EULER, Project, SPRING};
use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};

struct Editor {
    server: Child,
    inbox: Receiver<Message>,
    project: Project,
    version: i32,
}

impl Editor {
    fn start(files: &[(&str, &str)]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_physlint"));
        let mut server = command.arg("server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, inbox) = channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).unwrap())
                .try_for_each(|message| sender.send(message).ok())
        });
        let mut editor = Self { server, inbox, project: Project::new(files), version: 0 };
        let answer = editor.ask("initialize", json!({"capabilities": {}})).response_result.unwrap();
        assert_eq!(answer["capabilities"]["positionEncoding"], "utf-16");
        editor.tell("initialized", json!({}));
        editor
    }

    fn uri(&self, name: &str) -> String {
        let path = self.project.path(name).to_str().unwrap().replace(' ', "%20");
        format!("file:///{}", path.trim_start_matches('/'))
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.to_owned(), params).into());
    }

    fn receive<T>(&self, pick: impl Fn(Message) -> Option<T>) -> T {
        std::iter::from_fn(|| self.inbox.recv_timeout(Duration::from_secs(120)).ok()).find_map(pick).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Response {
        self.send(Request::new(method.to_owned().into(), method.to_owned(), params).into());
        self.receive(|message| if let Message::Response(response) = message { Some(response) } else { None })
    }

    fn notice(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        self.receive(|message| match message {
            Message::Notification(note) if wanted(&note.params) => Some(note.params),
            _ => None,
        })
    }

    /// Opens or changes a file.
    fn edit(&mut self, method: &str, name: &str, text: &str) {
        self.version += 1;
        let item =
            json!({"uri": self.uri(name), "languageId": "python", "version": self.version, "text": text});
        self.tell(
            &format!("textDocument/{method}"),
            json!({"textDocument": item, "contentChanges": [{"text": text}]}),
        );
    }

    /// The next warnings and errors that are published for a file.
    fn diagnostics(&self, name: &str) -> Vec<Value> {
        let published = self.notice(|params| params["uri"] == self.uri(name));
        let all = published["diagnostics"].as_array().unwrap().iter();
        all.filter(|diagnostic| diagnostic["severity"] != 3).cloned().collect()
    }

    fn quit(mut self) {
        assert_eq!(self.ask("shutdown", Value::Null).response_result.unwrap(), Value::Null);
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

fn offset(text: &str, position: &Value) -> usize {
    let number = |key: &str| position[key].as_u64().unwrap() as usize;
    let start: usize = text.split_inclusive('\n').take(number("line")).map(str::len).sum();
    let units: Vec<u16> = text[start..].encode_utf16().take(number("character")).collect();
    start + String::from_utf16(&units).unwrap().len()
}

fn apply(text: &str, edits: &Value) -> String {
    let edit = |edit: &Value| {
        let end = |key: &str| offset(text, &edit["range"][key]);
        (end("start"), end("end"), edit["newText"].as_str().unwrap().to_owned())
    };
    let mut edits: Vec<_> = edits.as_array().unwrap().iter().map(edit).collect();
    edits.sort();
    let mut edited = text.to_owned();
    for (start, end, new) in edits.into_iter().rev() {
        edited.replace_range(start..end, &new);
    }
    edited
}

#[test]
fn unsaved_text_is_checked_and_each_action_clears_its_finding() {
    let name = "my sim.py";
    let mut editor = Editor::start(&[(name, "")]);
    let text = EULER.replace('\n', "\r\n");
    editor.edit("didOpen", name, &text);
    let found = editor.diagnostics(name).remove(0);
    assert_eq!(found["code"], "euler-for-dynamics");

    let params = json!({"textDocument": {"uri": editor.uri(name)}, "range": found["range"], "context": {"diagnostics": []}});
    let actions = editor.ask("textDocument/codeAction", params).response_result.unwrap();
    let is_ours = |action: &&Value| action["diagnostics"][0] == found;
    let actions: Vec<_> = actions.as_array().unwrap().iter().filter(is_ours).collect();
    assert_eq!(actions.iter().map(|action| &action["isPreferred"]).collect::<Vec<_>>(), [true, false]);
    for action in actions {
        let edited = apply(&text, &action["edit"]["changes"][editor.uri(name)]);
        assert_eq!(edited.matches('\n').count(), edited.matches("\r\n").count());
        editor.edit("didChange", name, &edited);
        assert!(editor.diagnostics(name).is_empty(), "{edited}");
    }
    assert_eq!(editor.project.read(name), "");
    editor.quit();
}

#[test]
fn an_unsaved_constant_changes_the_verdict_in_another_file() {
    let rope = SPRING.replace("STIFFNESS = 50_000.0", "from values import STIFFNESS");
    let mut editor = Editor::start(&[("rope.py", &rope), ("values.py", "STIFFNESS = 50.0\n")]);
    editor.edit("didOpen", "rope.py", &rope);
    assert!(editor.diagnostics("rope.py").is_empty());
    editor.edit("didOpen", "values.py", "STIFFNESS = 5e4\n");
    assert_eq!(editor.diagnostics("rope.py")[0]["code"], "no-substep-spring");
    editor.tell("textDocument/didClose", json!({"textDocument": {"uri": editor.uri("rope.py")}}));
    assert!(editor.diagnostics("rope.py").is_empty());
    editor.quit();
}

#[test]
fn positions_are_in_utf16_units() {
    let mut editor = Editor::start(&[]);
    let text = "# coding: latin-1\nx = '🪐é'  # physlint: ignore[axis-slip]\n";
    editor.edit("didOpen", "a.py", text);
    let published = editor.notice(|params| params["diagnostics"].is_array());
    assert_eq!(offset(text, &published["diagnostics"][0]["range"]["start"]), text.find("physlint").unwrap());
    editor.quit();
}

#[test]
fn bad_settings_and_messages_do_not_stop_the_server() {
    let mut editor = Editor::start(&[("physlint.toml", "selekt = []")]);
    editor.tell("textDocument/didChange", json!({"textDocument": 3}));
    editor.edit("didOpen", "a.py", "def (:");
    assert!(editor.notice(|params| params["type"] == 1)["message"].as_str().unwrap().contains("`select`"));
    assert_eq!(editor.ask("textDocument/hover", json!({})).response_result.unwrap_err().code, -32601);
    assert_eq!(editor.ask("textDocument/codeAction", json!({})).response_result.unwrap(), json!([]));
    editor.quit();
}
