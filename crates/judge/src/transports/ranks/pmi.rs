//! Lets ranks find each other, by version 1 of the Process Management Interface. With it, no
//! `mpiexec` has to run, and on one machine no rank needs a network.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

const LONGEST_LINE: u64 = 2048;
const MOST_VALUES_OF_A_RANK: usize = 256;

/// What the ranks have told each other.
#[derive(Default)]
struct Board {
    ranks: usize,
    values: HashMap<String, String>,
    at_barrier: Vec<Arc<File>>,
}

/// Serves each socket until its rank has closed it. `machines` has the number of ranks on each.
pub(super) fn serve(sockets: Vec<OwnedFd>, machines: &[usize]) -> io::Result<()> {
    let blocks =
        machines.iter().enumerate().map(|(machine, ranks)| format!(",({machine},1,{ranks})"));
    let mapping =
        ("PMI_process_mapping".to_owned(), format!("(vector{})", String::from_iter(blocks)));
    let board = Board { ranks: sockets.len(), values: [mapping].into(), ..Board::default() };
    let board = Arc::new(Mutex::new(board));
    for socket in sockets {
        let (board, socket) = (board.clone(), Arc::new(File::from(socket)));
        thread::Builder::new().spawn(move || attend(&board, &socket))?;
    }
    Ok(())
}

fn attend(board: &Mutex<Board>, socket: &Arc<File>) -> Option<()> {
    let mut lines = BufReader::new(&**socket);
    loop {
        let mut line = String::new();
        (&mut lines).take(LONGEST_LINE).read_line(&mut line).ok()?;
        let line = line.strip_suffix('\n')?;
        let (answer, hearers) =
            board.lock().unwrap_or_else(PoisonError::into_inner).answer(line, socket)?;
        for hearer in hearers {
            (&*hearer).write_all(format!("cmd={answer}\n").as_bytes()).ok()?;
        }
    }
}

impl Board {
    /// With those who are to hear it. `None` ends the conversation, as after `abort`.
    fn answer(&mut self, line: &str, asker: &Arc<File>) -> Option<(String, Vec<Arc<File>>)> {
        let field =
            |name: &str| line.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        let answer = match field("cmd")? {
            "init" => "response_to_init pmi_version=1 pmi_subversion=1 rc=0".to_owned(),
            "get_maxes" => "maxes kvsname_max=256 keylen_max=64 vallen_max=1024".to_owned(),
            "get_appnum" => "appnum appnum=0".to_owned(),
            "get_my_kvsname" => "my_kvsname kvsname=fairlap".to_owned(),
            "get_universe_size" => format!("universe_size size={}", self.ranks),
            "put" if self.values.len() < MOST_VALUES_OF_A_RANK * self.ranks => {
                self.values.insert(field("key")?.to_owned(), field("value")?.to_owned());
                "put_result rc=0 msg=success".to_owned()
            }
            "get" => match self.values.get(field("key")?) {
                Some(value) => format!("get_result rc=0 msg=success value={value}"),
                None => "get_result rc=-1 msg=key_not_found value=unknown".to_owned(),
            },
            "barrier_in" => {
                self.at_barrier.push(asker.clone());
                let released = if self.at_barrier.len() == self.ranks { self.ranks } else { 0 };
                let hearers = self.at_barrier.drain(..released).collect();
                return Some(("barrier_out".to_owned(), hearers));
            }
            "finalize" => "finalize_ack".to_owned(),
            _ => return None,
        };
        Some((answer, vec![asker.clone()]))
    }
}
