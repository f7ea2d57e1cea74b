//! Runs a suite on a thread of its own, which hands Python one command at a time. So Python can await a
//! simulator between a command and its reply. The thread never touches Python.

use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ibpack::conform::line::{Channel, Command, Event, MOST_EVENTS, Offer, Trouble};
use ibpack::conform::{Case, Error, Exchange, Finding, Operations, Outcome, Suite, Summary};
use ibpack::named::names;
use ibpack::packet::Link;
use ibpack::rc::{Role, Rule};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::config::{self, nanoseconds};
use crate::convert::{self, Any, Keywords, Maybe};
use crate::error::{error, wrong_type};
use crate::packet::Packet;
use crate::work::{read_completion, write_work};

const OPERATIONS: [(Operations, &str); 8] = [
    (Operations::SEND, "send"),
    (Operations::WRITE, "write"),
    (Operations::READ, "read"),
    (Operations::COMPARE_SWAP, "compare-swap"),
    (Operations::FETCH_ADD, "fetch-add"),
    (Operations::INVALIDATE, "invalidate"),
    (Operations::FLUSH, "flush"),
    (Operations::ATOMIC_WRITE, "atomic-write"),
];
/// How often Ctrl-C is looked for while the thread works.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

type Reply = Result<Vec<Event>, Trouble>;

enum Message {
    Command(Command),
    Done(Result<Summary, Error>),
}

/// The thread's way to the device.
struct Relay {
    messages: Sender<Message>,
    replies: Receiver<Reply>,
}

impl Channel for Relay {
    fn ask(&mut self, command: &Command) -> Reply {
        let _ = self.messages.send(Message::Command(command.clone()));
        // Once Python has gone, trouble would only start the next run. This ends the thread, and prints nothing.
        self.replies.recv().unwrap_or_else(|gone| resume_unwind(Box::new(gone)))
    }
}

/// One run of a suite. After `next_command` come the events of the reply, and then `ok` or `trouble`.
#[pyclass(module = "ibpack._native")]
pub struct Engine {
    role: Role,
    link: Link,
    messages: Mutex<Receiver<Message>>,
    replies: Option<Sender<Reply>>,
    thread: Option<JoinHandle<()>>,
    /// Whether the thread waits for a reply or has finished, and so can be joined at once.
    is_idle: bool,
    events: Vec<Event>,
}

#[pymethods]
impl Engine {
    #[new]
    fn new(suite: &Any, stops_when_tested: bool) -> PyResult<Self> {
        let suite = read_suite(suite)?;
        let role = suite.role;
        let link = suite.config.envelope.framing().into();
        let (to_python, messages) = channel();
        let (replies, from_python) = channel();
        let mut relay = Relay { messages: to_python, replies: from_python };
        let thread = thread::Builder::new().name("ibpack-conform".into()).spawn(move || {
            let mut goes_on = |outcome: &Outcome| {
                !stops_when_tested || matches!(outcome.finding, Finding::Unsupported(_))
            };
            let summary = suite.run_on(&mut relay, &mut goes_on);
            let _ = relay.messages.send(Message::Done(summary));
        })?;
        Ok(Self {
            role,
            link,
            messages: Mutex::new(messages),
            replies: Some(replies),
            thread: Some(thread),
            is_idle: false,
            events: Vec::new(),
        })
    }

    /// The name of what the device is to do, and its arguments. The last is "done", with the summary.
    fn next_command<'py>(&mut self, py: Python<'py>) -> PyResult<(&'static str, Any<'py>)> {
        let message = loop {
            let messages = self.messages.get_mut().unwrap_or_else(PoisonError::into_inner);
            match py.detach(move || messages.recv_timeout(SIGNAL_INTERVAL)) {
                Ok(message) => break message,
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
                Err(RecvTimeoutError::Disconnected) => return Err(error("the run has ended")),
            }
        };
        self.is_idle = true;
        let command = match message {
            Message::Command(command) => command,
            Message::Done(summary) => {
                let summary = summary.map_err(|cause| explain(&cause, self.role))?;
                return Ok(("done", write_summary(py, &summary)?.into_any()));
            }
        };
        Ok(match command {
            Command::Start(_, config) => ("start", config::write(py, &config)?.into_any()),
            Command::Receive { id, len } => ("post_receive", (id, len).into_bound_py_any(py)?),
            Command::Post { id, work } => {
                ("post", (id, write_work(py, &work)?).into_bound_py_any(py)?)
            }
            Command::Packet(frame) => {
                let packet = Packet::checked(PyBytes::new(py, &frame), self.link, None)?;
                ("handle_packet", (packet,).into_bound_py_any(py)?)
            }
            Command::Wait(wait) => ("wait", (wait.as_nanos(),).into_bound_py_any(py)?),
            Command::End => ("end", ().into_bound_py_any(py)?),
        })
    }

    fn ready(&mut self, config: &Any, operations: Maybe) -> PyResult<()> {
        let config = config::read(config)?;
        self.add(Event::Ready(Offer {
            qp: config::qp_of(&config, self.role),
            r_key: config.r_key,
            va: config.va,
            operations: operations.map_or(Ok(Operations::USUAL), read_operations)?,
            timeout: Some(config.timeout),
            latency: Some(config.latency),
        }))
    }

    fn unsupported(&mut self) -> PyResult<()> {
        self.add(Event::Unsupported)
    }

    fn sent(&mut self, time_ns: &Any, frame: &Any) -> PyResult<()> {
        let frame = convert::bytes("a frame", frame)?.as_bytes().into();
        self.add(Event::Packet(nanoseconds("its time", time_ns)?, frame))
    }

    fn completed(&mut self, time_ns: &Any, completion: &Any) -> PyResult<()> {
        self.add(Event::Complete(nanoseconds("its time", time_ns)?, read_completion(completion)?))
    }

    fn memory(&mut self, memory: &Any) -> PyResult<()> {
        self.add(Event::Memory(convert::bytes("memory", memory)?.as_bytes().into()))
    }

    fn ok(&mut self, time_ns: &Any) -> PyResult<()> {
        let end = nanoseconds("its time", time_ns)?;
        let mut events = std::mem::take(&mut self.events);
        // Frames and completions come as two lists. They are merged, but a frame never passes another.
        let frames = events.iter().take_while(|it| matches!(it, Event::Packet(..))).count();
        let mut others = events.split_off(frames).into_iter().peekable();
        let mut merged = Vec::new();
        for frame in events {
            while let Some(earlier) = others.next_if(|other| is_before(other, &frame)) {
                merged.push(earlier);
            }
            merged.push(frame);
        }
        merged.extend(others.chain([Event::Ok(end)]));
        self.reply(Ok(merged));
        Ok(())
    }

    fn trouble(&mut self, message: &str) {
        self.events.clear();
        self.reply(Err(Trouble::new(message)));
    }

    /// Ends the thread. One that is still at work ends by itself at its next command.
    fn close(&mut self) {
        self.replies = None;
        if let Some(thread) = self.thread.take()
            && self.is_idle
        {
            let _ = thread.join();
        }
    }
}

impl Engine {
    fn add(&mut self, event: Event) -> PyResult<()> {
        if self.events.len() == MOST_EVENTS {
            return Err(error(format_args!(
                "it has more than {MOST_EVENTS} things to say at once"
            )));
        }
        self.events.push(event);
        Ok(())
    }

    fn reply(&mut self, reply: Reply) {
        self.is_idle = false;
        if let Some(replies) = &self.replies {
            let _ = replies.send(reply);
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.close();
    }
}

fn is_before(event: &Event, frame: &Event) -> bool {
    matches!((event, frame), (Event::Complete(done, _), Event::Packet(sent, _)) if done < sent)
}

fn read_operations(names: &Any<'_>) -> PyResult<Operations> {
    let one = |name: &Any| Ok(convert::choice("operation", name, &OPERATIONS, |it| it.1)?.0);
    Ok(convert::items("operations", names, one)?.into_iter().fold(Operations(0), |a, b| a | b))
}

fn read_suite(settings: &Any<'_>) -> PyResult<Suite> {
    let texts = |name: &str| {
        let text = |it: &Any| convert::text(name, it).map(String::from);
        convert::items(name, &settings.get_item(name)?, text)
    };
    let mut suite = Suite::new(config::role(&settings.get_item("role")?)?);
    suite.config = config::read(&settings.get_item("config")?)?;
    suite.cases = texts("cases")?;
    suite.known = texts("known")?;
    suite.seed = convert::number("seed", &settings.get_item("seed")?)?;
    suite.runs = convert::number("runs", &settings.get_item("runs")?)?;
    let longest = settings.get_item("longest_run")?;
    let seconds = longest.extract().map_err(|_| wrong_type("longest_run", "a float", &longest))?;
    suite.longest_run = Duration::try_from_secs_f64(seconds)
        .map_err(|cause| error(format_args!("longest_run: {cause}")))?;
    Ok(suite)
}

/// The names of the cases that a suite will run.
#[pyfunction]
pub fn chosen_cases(suite: &Any) -> PyResult<Vec<&'static str>> {
    let suite = read_suite(suite)?;
    let cases = suite.chosen().map_err(|cause| explain(&cause, suite.role))?;
    Ok(cases.iter().map(|case| case.name).collect())
}

fn explain(cause: &Error, role: Role) -> PyErr {
    let nearest = match cause {
        Error::UnknownCase(name) => names::nearest(name, Case::all(role).map(|case| case.name)),
        Error::UnknownRule(name) => names::nearest(name, Rule::ALL),
        _ => None,
    };
    let hint = nearest.map_or(String::new(), |it| format!("; did you mean `{it}`?"));
    error(format_args!("{cause}{hint}"))
}

fn write_summary<'py>(py: Python<'py>, summary: &Summary) -> PyResult<Keywords<'py>> {
    let outcomes = summary.outcomes.iter().map(|it| write_outcome(py, it));
    let record = PyDict::new(py);
    record.set_item("outcomes", outcomes.collect::<PyResult<Vec<_>>>()?)?;
    record.set_item("is_success", summary.is_success())?;
    record.set_item("_text", summary.to_string())?;
    Ok(record)
}

fn write_outcome<'py>(py: Python<'py>, outcome: &Outcome) -> PyResult<Keywords<'py>> {
    let record = PyDict::new(py);
    record.set_item("case", outcome.case.name)?;
    record.set_item("verdict", outcome.verdict())?;
    record.set_item("is_news", outcome.is_news())?;
    record.set_item("_text", outcome.to_string())?;
    match &outcome.finding {
        Finding::Pass => {}
        Finding::Unsupported(reason) => record.set_item("message", reason)?,
        Finding::Fail(failure) => {
            record.set_item("rule", failure.rule_name())?;
            record.set_item("message", &failure.message)?;
            record.set_item("seed", failure.seed)?;
            if let Some(exchange) = &failure.exchange {
                record.set_item("packets", packets(py, exchange)?)?;
            }
        }
    }
    Ok(record)
}

/// Each frame as a `Packet` with its time, or as bytes if it is none.
fn packets<'py>(py: Python<'py>, exchange: &Exchange) -> PyResult<Vec<Any<'py>>> {
    let packets = (1..).zip(exchange.frames()).map(|(number, (time, frame))| {
        let bytes = PyBytes::new(py, frame);
        match Packet::checked(bytes.clone(), exchange.link(), None) {
            Ok(it) => Packet { number: Some(number), time: Some(time), ..it }.into_bound_py_any(py),
            Err(_) => Ok(bytes.into_any()),
        }
    });
    packets.collect()
}
