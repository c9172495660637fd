//! Spreads pure work on many switches over the cores.

/// Fewer items than this are not worth a thread.
const LEAST_SHARE: usize = 16;

/// Maps `items` in parallel, keeping their order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut shares = items.chunks(items.len().div_ceil(cores).max(LEAST_SHARE));
    let run = |share: &[T]| share.iter().map(&work).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(|| run(share))).collect();
        let mut results = run(own);
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}
