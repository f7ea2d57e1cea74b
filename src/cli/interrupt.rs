//! What is cleaned up when Ctrl-C ends the program.

use std::fs;
use std::path::PathBuf;
use std::process::Child;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// What a shell reports for a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

pub struct Leftovers {
    /// The files that hold outputs until they are whole.
    pub temporaries: Vec<PathBuf>,
    pub device: Option<Child>,
}

static LEFTOVERS: Mutex<Leftovers> =
    Mutex::new(Leftovers { temporaries: Vec::new(), device: None });

/// While this is held, Ctrl-C waits. So what is made meanwhile and put into it cannot be left behind.
pub fn leftovers() -> MutexGuard<'static, Leftovers> {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        // Without a handler, all that is lost is the clean-up.
        let _ = ctrlc::set_handler(|| {
            let mut held = leftovers();
            held.temporaries.iter().for_each(|path| drop(fs::remove_file(path)));
            held.end_device();
            std::process::exit(INTERRUPTED);
        });
    });
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Leftovers {
    pub fn end_device(&mut self) {
        // It may have ended by itself, which is as good.
        if let Some(mut child) = self.device.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
