//! Groups each client's requests into visits.

use crate::request::Request;
use std::collections::BTreeMap;

const IDLE_MILLIS: u64 = 3000;
const SWEEP_EVERY: u64 = 256;

#[derive(Default)]
struct Visit {
    last_seen: u64,
    pages: u64,
}

#[derive(Default)]
pub struct Sessions {
    open: BTreeMap<u32, Visit>,
    requests: u64,
    visits: u64,
}

impl Sessions {
    pub fn add(&mut self, request: &Request) {
        self.requests += 1;
        if self.requests % SWEEP_EVERY == 0 {
            self.sweep(request.time);
        }
        let visit = self.open.entry(request.client).or_default();
        if visit.pages == 0 || visit.last_seen + IDLE_MILLIS < request.time {
            self.visits += 1;
            visit.pages = 0;
        }
        visit.pages += 1;
        visit.last_seen = request.time;
    }

    fn sweep(&mut self, now: u64) {
        self.open.retain(|_, visit| visit.last_seen + IDLE_MILLIS >= now);
    }

    pub fn pages_per_visit(&self) -> u64 {
        self.requests * 100 / self.visits.max(1)
    }
}
