//! One line of the log.

pub struct Request<'a> {
    pub time: u64,
    pub client: u32,
    pub page: &'a str,
    pub bytes: u64,
    pub micros: u32,
    pub agent: &'a str,
}

fn without_query(target: &str) -> &str {
    match target.bytes().position(|byte| byte == b'?') {
        Some(end) => &target[..end],
        None => target,
    }
}

impl<'a> Request<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.split_ascii_whitespace();
        Some(Request {
            time: fields.next()?.parse().ok()?,
            client: fields.next()?.parse().ok()?,
            page: without_query(fields.next()?),
            bytes: fields.next()?.parse().ok()?,
            micros: fields.next()?.parse().ok()?,
            agent: fields.next()?,
        })
    }

    pub fn is_from_robot(&self) -> bool {
        self.agent.as_bytes().windows(4).any(|part| part == b"bot/")
    }
}
