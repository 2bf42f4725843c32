// Generics, closures, a trait object and a constant parameter.
use std::hint::black_box;

trait Weigh {
    fn weigh(&self, word: &str) -> usize;
}

struct Scale<const FACTOR: usize>;

impl<const FACTOR: usize> Weigh for Scale<FACTOR> {
    fn weigh(&self, word: &str) -> usize {
        word.bytes().map(|byte| byte as usize * FACTOR).sum()
    }
}

#[inline(never)]
fn total<T: AsRef<str>>(words: &[T], scale: &dyn Weigh) -> usize {
    words.iter().map(|word| scale.weigh(word.as_ref())).sum()
}

fn main() {
    let scale: &dyn Weigh = black_box(&Scale::<3>);
    black_box(total(black_box(&["one", "two"]), scale));
}
