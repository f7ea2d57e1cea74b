//! Times every contender with criterion. `ratios` compares the same ones with their targets.

mod work;

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};

fn all(criterion: &mut Criterion) {
    for work in work::all().0 {
        let mut group = criterion.benchmark_group(&work.name);
        group.throughput(Throughput::Elements(work::PACKETS as u64));
        group
            .warm_up_time(Duration::from_millis(200))
            .measurement_time(Duration::from_secs(1))
            .sample_size(20);
        for mut contender in work.contenders {
            group.bench_function(contender.name, |bencher| bencher.iter(&mut contender.run));
        }
    }
}

criterion_group!(benches, all);
criterion_main!(benches);
