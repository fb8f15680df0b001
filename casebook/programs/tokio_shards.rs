//! Each request is answered by a task for each shard, and the first shard has most of the keys.
//! With `even`, the shards are of one size.

const KEYS: u64 = 6_000_000;

#[inline(never)]
fn scan_shard(keys: std::ops::Range<u64>, query: u64) -> u64 {
    keys.fold(query, |hash, key| {
        (hash ^ key).wrapping_mul(0x100_0000_01b3).rotate_left(5) % 0xffff_fffb
    })
}

#[tokio::main(worker_threads = 2)]
async fn main() {
    let border = if std::env::args().len() > 1 { KEYS / 2 } else { KEYS / 5 * 4 };
    let mut total = 0;
    for query in 0..50 {
        let shards = [0..border, border..KEYS];
        for task in shards.map(|keys| tokio::spawn(async move { scan_shard(keys, query) })) {
            total ^= task.await.expect("no task panics");
        }
    }
    println!("{total}");
}
