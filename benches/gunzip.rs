//! `gunzip THREADS FILES...` only decompresses, with the library that kmerit uses.

use std::fs::File;
use std::io::{self, BufRead, BufReader};

use flate2::read::MultiGzDecoder;
use rayon::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let threads = arguments
        .next()
        .ok_or("usage: gunzip THREADS FILES...")?
        .parse()?;
    let paths: Vec<String> = arguments.collect();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?;
    Ok(pool.install(|| paths.par_iter().try_for_each(|path| drain(path)))?)
}

fn drain(path: &str) -> io::Result<()> {
    let mut plain = BufReader::with_capacity(128 << 10, MultiGzDecoder::new(File::open(path)?));
    while let n @ 1.. = plain.fill_buf()?.len() {
        plain.consume(n);
    }
    Ok(())
}
