//! Tells dependents where this source is: the command line's build script compiles it again
//! into `libweftline.so`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=source={}", env!("CARGO_MANIFEST_DIR"));
}
