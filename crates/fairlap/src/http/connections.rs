//! Bounds the connections, their time and their uploads. It reads no clock of its own.
//!
//! Where there is no room, the connection that has kept the judge waiting longest is closed. So
//! idle and stalled clients lose their place, and one that sends its request always finds one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fairlap_agent::locked;
use tokio::sync::oneshot;

/// For a client to begin a request, to finish one, or to read its answer.
const PATIENCE: Duration = Duration::from_secs(75);

/// An upload that is younger is not closed for a large one, which is turned away instead.
const TIME_FOR_UPLOAD: Duration = Duration::from_secs(5);
const LARGE_UPLOAD: usize = 256 << 10;

pub(crate) struct Connections {
    most: usize,
    most_bytes: usize,
    table: Mutex<Table>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) open: usize,
    /// Of uploads that have not ended.
    pub(super) bytes: usize,
    /// Closed for lack of time or room.
    pub(super) dropped: u64,
    answering: usize,
}

#[derive(Default)]
struct Table {
    slots: HashMap<u64, Slot>,
    last_id: u64,
    counts: Counts,
}

struct Slot {
    /// `None` while it is the client that waits.
    awaited_since: Option<Instant>,
    bytes: usize,
    /// Dropping it closes the connection.
    _open: oneshot::Sender<()>,
}

/// One connection's place.
pub(super) struct Place {
    all: Arc<Connections>,
    id: u64,
}

impl Connections {
    pub(crate) fn new(most: usize, most_bytes: usize) -> Arc<Self> {
        Arc::new(Self { most, most_bytes, table: Mutex::default() })
    }

    pub(super) fn counts(&self) -> Counts {
        locked(&self.table).counts
    }

    /// The receiver ends when the connection has lost its place.
    pub(super) fn admit(self: &Arc<Self>, now: Instant) -> (Place, oneshot::Receiver<()>) {
        let (open, closed) = oneshot::channel();
        let mut table = locked(&self.table);
        if table.counts.open >= self.most {
            table.drop_oldest(|_| true);
        }
        table.last_id += 1;
        table.counts.open += 1;
        let id = table.last_id;
        table.slots.insert(id, Slot { awaited_since: Some(now), bytes: 0, _open: open });
        (Place { all: self.clone(), id }, closed)
    }

    pub(super) fn drop_overdue(&self, now: Instant) {
        let mut table = locked(&self.table);
        let is_overdue = |slot: &Slot| slot.awaited_since.is_some_and(|it| now - it > PATIENCE);
        let overdue = table.slots.iter().filter(|it| is_overdue(it.1)).map(|it| *it.0);
        for id in Vec::from_iter(overdue) {
            table.remove(id);
            table.counts.dropped += 1;
        }
    }
}

impl Place {
    /// It is the client's turn, from now on.
    pub(super) fn await_client(&self, now: Instant) {
        locked(&self.all.table).set(self.id, Some(now), 0);
    }

    /// Its upload has come to take this much. False where it has to let go of that.
    pub(super) fn hold(&self, bytes: usize, now: Instant) -> bool {
        let mut table = locked(&self.all.table);
        let Some(slot) = table.slots.get(&self.id) else { return false };
        // The time for which the connection was idle is not the upload's.
        let since = slot.awaited_since.map(|since| if slot.bytes == 0 { now } else { since });
        table.set(self.id, since, bytes);
        let may_go = |it: &Slot| {
            let is_old = it.awaited_since.is_some_and(|since| now - since > TIME_FOR_UPLOAD);
            it.bytes > 0 && (is_old || bytes < LARGE_UPLOAD)
        };
        while table.counts.bytes > self.all.most_bytes {
            if !table.drop_oldest(may_go) {
                table.set(self.id, since, 0);
                return false;
            }
        }
        true
    }

    /// Keeps the place for as long as the answer takes. A quarter of the places are never kept so,
    /// which leaves room to ask for `/health`.
    pub(super) fn await_answer(&self) -> bool {
        let mut table = locked(&self.all.table);
        let is_open = table.slots.contains_key(&self.id);
        let has_room = is_open && 4 * table.counts.answering < 3 * self.all.most;
        if has_room {
            table.set(self.id, None, 0);
        }
        has_room
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        locked(&self.all.table).remove(self.id);
    }
}

impl Table {
    fn set(&mut self, id: u64, awaited_since: Option<Instant>, bytes: usize) {
        let (Some(slot), counts) = (self.slots.get_mut(&id), &mut self.counts) else { return };
        counts.bytes = counts.bytes - slot.bytes + bytes;
        counts.answering += usize::from(awaited_since.is_none());
        counts.answering -= usize::from(slot.awaited_since.is_none());
        (slot.awaited_since, slot.bytes) = (awaited_since, bytes);
    }

    fn remove(&mut self, id: u64) {
        let Some(slot) = self.slots.remove(&id) else { return };
        self.counts.open -= 1;
        self.counts.bytes -= slot.bytes;
        self.counts.answering -= usize::from(slot.awaited_since.is_none());
    }

    /// False if there is none.
    fn drop_oldest(&mut self, may_go: impl Fn(&Slot) -> bool) -> bool {
        let slots = self.slots.iter().filter(|it| may_go(it.1));
        let oldest = slots.filter_map(|(id, slot)| Some((slot.awaited_since?, *id))).min();
        let Some((_, id)) = oldest else { return false };
        self.remove(id);
        self.counts.dropped += 1;
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tokio::sync::oneshot::error::TryRecvError;

    use super::*;

    fn is_open(connection: &mut (Place, oneshot::Receiver<()>)) -> bool {
        connection.1.try_recv() == Err(TryRecvError::Empty)
    }

    #[test]
    fn only_a_client_that_keeps_the_judge_waiting_runs_out_of_time() {
        let (all, start) = (Connections::new(8, 100), Instant::now());
        let mut three = [(); 3].map(|()| all.admit(start));
        assert!(three[1].0.await_answer());
        three[2].0.await_client(start + PATIENCE);
        all.drop_overdue(start + 2 * PATIENCE);
        assert_eq!(three.each_mut().map(is_open), [false, true, true]);
    }

    #[test]
    fn the_oldest_upload_makes_room_for_a_new_one() {
        let (all, start) = (Connections::new(8, 100), Instant::now());
        let mut four = [(); 4].map(|()| all.admit(start));
        assert!(four[1..].iter().all(|it| it.0.hold(40, start)));
        assert_eq!(four.each_mut().map(is_open), [true, false, true, true]);
    }

    #[test]
    fn a_large_upload_is_turned_away_while_the_others_are_young() {
        let (all, start) = (Connections::new(8, LARGE_UPLOAD), Instant::now());
        let mut two = [(); 2].map(|()| all.admit(start));
        assert_eq!(two.each_ref().map(|it| it.0.hold(LARGE_UPLOAD, start)), [true, false]);
        assert_eq!(two.each_mut().map(is_open), [true; 2]);
        assert!(two[1].0.hold(LARGE_UPLOAD, start + 2 * TIME_FOR_UPLOAD));
        assert_eq!(two.each_mut().map(is_open), [false, true]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(27), failure_persistence: None, ..Default::default() })]
        #[test]
        fn the_bounds_hold_and_no_client_that_awaits_its_answer_is_dropped(
            steps in prop::collection::vec((0..6_u8, any::<prop::sample::Index>(), 0..70_usize), 0..120),
        ) {
            let (all, mut now, mut clients) = (Connections::new(8, 100), Instant::now(), Vec::new());
            for (step, index, amount) in steps {
                now += Duration::from_secs(amount as u64 / 8);
                all.drop_overdue(now);
                if step < 2 || clients.is_empty() {
                    clients.push((all.admit(now), false));
                } else if step == 2 {
                    clients.remove(index.index(clients.len()));
                } else {
                    let (connection, is_answered) = index.get_mut(&mut clients);
                    match (step, *is_answered) {
                        (3, true) => { connection.0.await_client(now); *is_answered = false }
                        (4, false) => _ = connection.0.hold(amount, now),
                        (5, false) => *is_answered = connection.0.await_answer(),
                        _ => {}
                    }
                }
                prop_assert!(clients.iter_mut().all(|it| !it.1 || is_open(&mut it.0)));
                clients.retain_mut(|it| is_open(&mut it.0));
                let counts = all.counts();
                prop_assert!(counts.open == clients.len() && counts.open <= 8 && counts.bytes <= 100);
            }
            drop(clients);
            let counts = all.counts();
            prop_assert_eq!((counts.open, counts.bytes, counts.answering), (0, 0, 0));
        }
    }
}
