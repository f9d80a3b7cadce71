fn main() {
    let count = std::env::args().count();
    match std::env::args().nth(1).unwrap().as_str() {
        "fixed" => panic!("out of cheese"),
        "index" => println!("{}", vec![1][count + 5]),
        "index-other" => println!("other {}", vec![2][count + 6]),
        _ => panic!("{} is too many", count),
    }
}
