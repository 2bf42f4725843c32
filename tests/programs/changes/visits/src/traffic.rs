//! Invents a log.

use std::fmt::Write;

const SECTIONS: [&str; 5] = ["news", "shop", "help", "account", "search"];
const AGENTS: [&str; 5] = ["Firefox/115", "Chrome/120", "Safari/17", "curl/8", "indexbot/2"];

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }
}

pub fn invent(seed: u64, lines: usize) -> String {
    let mut dice = Dice(seed);
    let mut log = String::new();
    let mut time = 0;
    for _ in 0..lines {
        time += dice.below(40);
        let client = dice.below(12) * dice.below(12);
        let section = SECTIONS[dice.below(5) as usize];
        let page = dice.below(10) * dice.below(10);
        let (bytes, micros) = (dice.below(9000), 200 + dice.below(70) * dice.below(70));
        let agent = AGENTS[(client % 9 % 5) as usize];
        writeln!(log, "{time} {client} /{section}/{page}?ref=mail {bytes} {micros} {agent}").unwrap();
    }
    log
}
