//! A scripted model on a loopback port.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::formats;

pub(super) struct Model {
    port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub(super) struct Request {
    /// The first line and the headers.
    pub(super) head: String,
    pub(super) body: Value,
    /// From 0, without the preflight's.
    pub(super) number: usize,
}

#[derive(Clone)]
pub(super) enum Reply {
    Text(String),
    CutOff(String),
    /// A tool's name and its arguments.
    Call(String, Value),
    /// A status, further headers and a message.
    Refusal(u16, &'static str, String),
    /// The connection closes in the middle of this reply.
    Broken(Box<Reply>),
    /// A status and a body, as they are.
    Raw(u16, Value),
    /// Until the client leaves.
    Silence,
}

pub(super) fn code(source: &str) -> Reply {
    Reply::Text(format!("Here it is.\n\n```c\n{source}\n```\n"))
}

pub(super) fn call(name: &str, arguments: Value) -> Reply {
    Reply::Call(name.to_owned(), arguments)
}

impl Model {
    /// It passes the preflight by itself.
    pub(super) fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::raw(move |it| if it.is_probe() { Reply::Text("OK".into()) } else { script(it) })
    }

    /// The last reply stands for all later ones.
    pub(super) fn saying(replies: Vec<Reply>) -> Self {
        Self::new(move |it| replies[it.number.min(replies.len() - 1)].clone())
    }

    pub(super) fn raw(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (script, requests) = (Arc::new(script), model.requests.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, requests) = (script.clone(), requests.clone());
                thread::spawn(move || serve(stream, &*script, &requests));
            }
        });
        model
    }

    /// As the provider's own SDK takes it.
    pub(super) fn url(&self, provider: &str) -> String {
        let version = if provider.starts_with("openai") { "/v1" } else { "" };
        format!("http://127.0.0.1:{}{version}", self.port)
    }

    /// Without the preflight's.
    pub(super) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Request {
    pub(super) fn says(&self, text: &str) -> bool {
        let quoted = json!(text).to_string();
        self.body.to_string().contains(&quoted[1..quoted.len() - 1])
    }

    pub(super) fn path(&self) -> &str {
        self.head.split([' ', '?']).nth(1).unwrap()
    }

    pub(super) fn is_streamed(&self) -> bool {
        self.body["stream"] == true || self.path().ends_with("streamGenerateContent")
    }

    pub(super) fn is_probe(&self) -> bool {
        self.says("Reply with the word OK.")
    }
}

fn serve(
    mut stream: TcpStream,
    script: &dyn Fn(&Request) -> Reply,
    requests: &Mutex<Vec<Request>>,
) -> io::Result<()> {
    let mut request = receive(&stream)?;
    if request.head.starts_with("GET") {
        return send(&mut stream, 200, "", &json!({ "data": [{ "id": "small" }] }).to_string(), 1);
    }
    if request.path().ends_with("okens") {
        let counts = json!({ "input_tokens": 100, "totalTokens": 100 });
        return send(&mut stream, 200, "", &counts.to_string(), 1);
    }
    if !request.is_probe() {
        let mut requests = requests.lock().unwrap();
        request.number = requests.len();
        requests.push(request.clone());
    }
    match script(&request) {
        Reply::Silence => stream.read(&mut [0]).map(drop),
        Reply::Refusal(status, headers, message) => {
            let error = json!({ "error": { "message": message } });
            send(&mut stream, status, headers, &error.to_string(), 1)
        }
        Reply::Raw(status, body) if status == 200 && request.is_streamed() => {
            send(&mut stream, status, "", &format!("data: {body}\n\n"), 1)
        }
        Reply::Raw(status, body) => send(&mut stream, status, "", &body.to_string(), 1),
        Reply::Broken(reply) => send(&mut stream, 200, "", &formats::body(&request, &reply), 2),
        reply => send(&mut stream, 200, "", &formats::body(&request, &reply), 1),
    }
}

fn receive(stream: &TcpStream) -> io::Result<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = head.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Request { head, body: serde_json::from_slice(&body).unwrap_or_default(), number: 0 })
}

/// Only the first of `parts` parts is sent. No length is given, so the break shows in the body alone.
fn send(
    to: &mut TcpStream,
    status: u16,
    headers: &str,
    body: &str,
    parts: usize,
) -> io::Result<()> {
    let kind = if body.starts_with('{') { "application/json" } else { "text/event-stream" };
    write!(
        to,
        "HTTP/1.1 {status} -\r\ncontent-type: {kind}\r\nconnection: close\r\n{headers}\r\n"
    )?;
    to.write_all(&body.as_bytes()[..body.len() / parts])
}
