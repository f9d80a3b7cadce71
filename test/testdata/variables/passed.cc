struct Ticket {
	int number;
	Ticket(int n) : number(n) {}
	Ticket(const Ticket &other) : number(other.number) {}
};

int served = 1;

struct Desk {
	int served = 52;
	template <class... More> void serve(Ticket ticket, const int &queue, More... more) { *(volatile int *)0 = ticket.number + queue; }
};

int main() { Desk().serve(Ticket(17), 3, 'x'); }
