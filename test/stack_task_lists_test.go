package test

import "testing"

func TestALoopOverAnEmptyListCreatesNoTask(t *testing.T) {
	builds := []string{
		bareCortexM + "m3 -Os", bareCortexM + "m3 -O0", bareCortexM + "m3 -O2 -g -flto", bareCortexM + "m0 -O2",
		bareRISCV + " -O2", bareRISCV + " -Os -mno-relax",
	}
	withEach(t, builds, func(s shell, cc string) {
		s.copyFolder(taskSources)
		always := []string{"sure sure 64", "shared shared 90", "kept kept 80"}
		s.Do(cc + " -DROWS=0 -o prog lists.c kernel.c -lgcc")
		s.wantTasks(4, always...)
		s.Do(cc + " -DROWS=1 -o prog lists.c kernel.c -lgcc")
		s.wantTasks(4, append(always, "deep deep 100", "counted counted 100", "fixed fixed 70", "shared shared 100", "direct direct 100")...)
	})
}
