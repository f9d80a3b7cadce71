struct pair { long a, b; };
volatile struct pair counts;
int second(int n) { return n > 5 ? counts.a++ : counts.b--; }
