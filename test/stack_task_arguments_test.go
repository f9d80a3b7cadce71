package test

import (
	"fmt"
	"testing"
)

func (s shell) describeSpawn(keys string) {
	s.Write("innards.toml", "[functions.spawn]\ncreates_task = { context = 64, "+keys+" }\n")
}

// The two structs have their sizes at different offsets, so the type of the wrong parameter gives 4096.
func TestAnArgumentsNumberCountsWords(t *testing.T) {
	const source = `#define CLONED static __attribute__((noinline))
		struct thread { unsigned priority, size; };
		struct queue { unsigned size, depth; };
		struct three { int a, b, c; };
		void (*volatile kept)(void);
		const void *volatile seen;
		volatile int size;
		KIND RESULT spawn(FIRST first, const struct thread *t, const struct queue *q, void (*entry)(void), int bytes) {
			kept = entry, seen = t, seen = q, size = bytes;
			return (RESULT){0};
		}
		void work(void) { size = 0; }
		void rest(void) { size = 2; }
		void _start(void) {
			spawn((FIRST){0}, &(struct thread){4096, 256}, &(struct queue){16, 4}, work, 512);
			spawn((FIRST){0}, &(struct thread){4096, 128}, &(struct queue){32, 4}, rest, 640);
			size = 1;
		}`
	const arm, hardFloat = bareCortexM + "m3", bareCortexM + "m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"
	for _, c := range []struct {
		cc, result, first string
		number            int // of t
	}{
		{arm, "int", "long long", 3}, {arm, "struct three", "int", 3}, {arm, "struct three", "long long", 5},
		{arm, "int", "struct three", 4}, {arm, "int", "double", 3}, {hardFloat, "int", "float", 1},
		{bareRISCV, "struct three", "long long", 4}, {bareRISCV, "struct queue", "struct three", 2},
	} {
		t.Run(fmt.Sprint(c.result, ",", c.first, ",", c.number), func(t *testing.T) {
			s := newShell(t)
			s.Write("app.c", fmt.Sprintf("#define RESULT %s\n#define FIRST %s\n%s", c.result, c.first, source))
			s.Do(c.cc + " -O2 -g -o prog app.c -DKIND=__attribute__((noipa))")
			s.describeSpawn(fmt.Sprintf(`entry = %d, bytes = "%d.size"`, c.number+2, c.number))
			s.wantTasks(1, "work - 256", "rest - 128")
			if c.cc == arm && c.first == "long long" && c.result == "int" {
				s.Do(c.cc + " -O2 -g -o prog app.c -DKIND=CLONED")
				wantContains(t, s.Do("arm-none-eabi-nm prog"), "spawn.")
				s.describeSpawn(fmt.Sprintf("entry = %d, bytes = %d", c.number+2, c.number+3))
				s.wantTasks(1, "work - 512", "rest - 640")
			}
		})
	}
}

func TestAnAddressIsNoSize(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `struct options { char *stack; char label[4]; };
		char room[64];
		void *volatile kept;
		__attribute__((noipa)) void spawn(void (*entry)(void), const struct options *o, char *stack) { kept = entry; }
		void work(void) { kept = 0; }
		void _start(void) { static const struct options o = {room}; spawn(work, &o, room); }`)
	const build = bareCortexM + "m3 -O2 -Wl,-Tbss=0x20000000 -o prog app.c"
	s.Do(build + " -g")
	for _, size := range []string{`bytes = "2.stack"`, `words = "2.label"`, "bytes = 3"} {
		s.describeSpawn("entry = 1, " + size)
		s.says(1, "stack --check prog", "creates_task of spawn", "must be an integer")
	}
	s.Do(build)
	s.says(3, "stack --check prog", "whose size is not known")
}

func TestACallbackThatACreatorRegistersCreatesNoTask(t *testing.T) {
	withEach(t, []string{"-DLINKS=1", "-DLINKS=0 -g"}, func(s shell, flags string) {
		s.Write("app.c", `struct block { void (*entry)(void); struct block *next; } blocks[2], *volatile ready;
			void (*volatile after_interrupt)(struct block *);
			__attribute__((noipa)) void put(struct block *b) { if (LINKS) b->next = ready; ready = b; }
			void wake(struct block *b) { put(b); }
			__attribute__((noipa)) void spawn(void (*entry)(void), int bytes) { blocks[0].entry = entry, after_interrupt = wake; }
			void work(void) { put(blocks + 1); }
			void _start(void) { spawn(work, 512); }`)
		s.Do(bareCortexM + "m3 -O2 -o prog app.c " + flags)
		s.describeSpawn("entry = 1, bytes = 2")
		s.wantTasks(1, "work - 512")
	})
}
