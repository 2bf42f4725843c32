//! Turns requests away while too much has been sent lately.

use crate::request::Request;
use std::collections::VecDeque;

const WINDOW_MILLIS: u64 = 4000;
const MOST_BYTES: u64 = 900_000;

pub struct Limiter {
    recent: VecDeque<(u64, u64)>,
    sent: u64,
}

impl Limiter {
    pub fn new() -> Self {
        Limiter { recent: VecDeque::new(), sent: 0 }
    }

    pub fn admit(&mut self, request: &Request) -> bool {
        while let Some(&(time, bytes)) = self.recent.front() {
            if time + WINDOW_MILLIS > request.time {
                break;
            }
            self.sent -= bytes;
            self.recent.pop_front();
        }
        if self.sent + request.bytes > MOST_BYTES {
            return false;
        }
        self.sent += request.bytes;
        self.recent.push_back((request.time, request.bytes));
        true
    }
}
