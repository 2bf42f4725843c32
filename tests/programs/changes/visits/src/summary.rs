//! The busiest pages, and how long requests took.

use crate::request::Request;
use std::collections::HashMap;

#[derive(Default, Clone, Copy)]
struct PageTotal {
    requests: u64,
    bytes: u64,
}

#[derive(Default)]
pub struct Summary {
    pages: HashMap<String, PageTotal>,
    micros: Vec<u32>,
}

fn percentile(values: &mut [u32], percent: usize) -> u64 {
    let rank = (values.len() - 1) * percent / 100;
    *values.select_nth_unstable(rank).1 as u64
}

impl Summary {
    pub fn add(&mut self, request: &Request) {
        self.micros.push(request.micros);
        if let Some(total) = self.pages.get_mut(request.page) {
            total.requests += 1;
            total.bytes += request.bytes;
            return;
        }
        let total = PageTotal { requests: 1, bytes: request.bytes };
        self.pages.insert(request.page.to_string(), total);
    }

    fn busiest_bytes(&self) -> u64 {
        let mut totals: Vec<PageTotal> = self.pages.values().copied().collect();
        totals.sort_unstable_by_key(|total| (total.requests, total.bytes));
        totals.iter().rev().take(10).map(|total| total.bytes).sum()
    }

    pub fn finish(mut self) -> u64 {
        let times: u64 = [50, 90, 99].iter().map(|&p| percentile(&mut self.micros, p)).sum();
        times + self.busiest_bytes()
    }
}
