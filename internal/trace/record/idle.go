package record

import (
	"cmp"
	"maps"
	"os"
	"slices"
)

// A test suite may link, run and delete thousands of programs. So whenever a file has been opened, those that no
// process uses any more are looked over. Of these idle ones we keep the latest, which are likely to be run again.
const (
	mostIdleModules = 32
	mostIdleBytes   = 256 << 20
)

// releaseIdle is for between polls.
func (p *packer) releaseIdle() {
	if !p.sites.hasGrown {
		return
	}
	p.sites.hasGrown = false
	running := map[uint32]bool{}
	for _, process := range p.latest {
		if !process.gone && !process.replaced {
			running[process.Image] = true
		}
	}
	for _, t := range p.tracks {
		if t.process != nil {
			running[t.process.Image] = true
		}
	}
	p.sites.releaseAllBut(running)
}

func (t *siteTable) releaseAllBut(running map[uint32]bool) {
	slices.SortFunc(t.held, func(a, b *module) int { return cmp.Compare(b.lastSite(), a.lastSite()) })
	var count, size int64
	t.held = slices.DeleteFunc(t.held, func(m *module) bool {
		maps.DeleteFunc(m.images, func(image uint32, _ bool) bool { return !running[image] })
		if len(m.images) > 0 {
			return false
		}
		// A file that is gone cannot be read again, so it stays for one more round: its last run may be yet to be packed.
		if !m.isGone && count < mostIdleModules && size < mostIdleBytes {
			count, size, m.isGone = count+1, size+m.key.size, !m.key.isOnDisk()
			return false
		}
		for _, n := range m.sites {
			t.sites[n] = nil
		}
		m.Release()
		m.sites, m.images, m.isReleased = nil, nil, true
		return true
	})
}

func (m *module) lastSite() uint32 { return m.sites[len(m.sites)-1] }

func (k moduleKey) isOnDisk() bool {
	info, err := os.Stat(k.path)
	return err == nil && info.Size() == k.size && info.ModTime().Equal(k.modified)
}
