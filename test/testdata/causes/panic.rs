fn main() {
    let count = std::env::args().count();
    match std::env::args().nth(1).unwrap().as_str() {
        "fixed" => panic!("out of cheese"),
        "index" => println!("{}", vec![1][count + 5]),
        _ => panic!("{} is too many", count),
    }
}
