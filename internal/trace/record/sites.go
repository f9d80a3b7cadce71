package record

import (
	"bytes"
	"fmt"
	"time"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/raw"
)

// siteTable turns the folder's sites into the builder's, each when it is first met.
type siteTable struct {
	folder  *raw.Folder
	builder *calls.Builder
	warn    func(file.Loss)
	sites   []*calls.Site // by their number in the folder
	modules map[moduleKey]*module

	held     []*module // those whose files are open
	hasGrown bool      // some have been added since the idle ones were released
}

// module is a file that some process has loaded.
type module struct {
	*calls.Module
	key    moduleKey
	images map[uint32]bool // that use it, each with all its forks; nil unless its file is open
	sites  []uint32        // that have an address in it
	isGone bool            // from the disk

	isReleased bool
}

// moduleKey is the same for all the processes that load one file.
type moduleKey struct {
	path, buildID string
	size          int64
	modified      time.Time
	contents      uint64
}

func keyOf(m *raw.Module) moduleKey {
	return moduleKey{m.Path(), string(m.BuildID()), int64(m.Size), time.Unix(int64(m.ModifiedSeconds), int64(m.ModifiedNanos)), m.Contents()}
}

func (t *siteTable) known(n uint32) *calls.Site {
	if int(n) < len(t.sites) {
		return t.sites[n]
	}
	return nil
}

// learn reports false if the folder has no such site.
func (t *siteTable) learn(n, image uint32) bool {
	if t.known(n) != nil {
		return true
	}
	site := t.folder.Site(n)
	if site == nil {
		return false
	}
	if missing := int(n) + 1 - len(t.sites); missing > 0 {
		t.sites = append(t.sites, make([]*calls.Site, missing)...)
	}
	place := func(i int) calls.Place { return t.place(site, i, n, image) }
	caller := place(1)
	if caller.Module == nil {
		caller.IsUnmapped, caller.IsGenerated = site.StrayCaller == raw.Unmapped, site.StrayCaller == raw.Generated
	}
	t.sites[n] = t.builder.Site(place(0), caller, place(2))
	t.sites[n].SetNumber(n)
	return true
}

func (t *siteTable) place(site *raw.Site, i int, n, image uint32) calls.Place {
	m := t.folder.Module(site.Modules[i])
	if m == nil {
		return calls.Place{Address: site.Addresses[i]}
	}
	used := t.module(keyOf(m))
	if used.images != nil {
		used.images[image], used.sites, used.isGone = true, append(used.sites, n), false
	}
	return calls.Place{Module: used.Module, Address: site.Addresses[i] - m.Bias, Bias: m.Bias}
}

// module opens a file that is new, or was released.
func (t *siteTable) module(key moduleKey) *module {
	m := t.modules[key]
	if m != nil && !m.isReleased {
		return m
	}
	f, err := key.open()
	if m != nil && err == nil {
		t.builder.Restore(m.Module, f)
	} else {
		m = &module{Module: t.builder.Module(key.path, f), key: key}
		t.modules[key] = m
	}
	if err != nil {
		t.warn(file.Loss{Reason: fmt.Sprintf("%v, so its functions have no names", err)})
		return m
	}
	m.images, m.isReleased = map[uint32]bool{}, false
	t.held, t.hasGrown = append(t.held, m), true
	return m
}

// open refuses any file but the one that ran, whose names would be wrong.
func (k moduleKey) open() (*elffile.File, error) {
	f, err := elffile.Open(k.path)
	if err != nil {
		return nil, err
	}
	same := bytes.Equal(debugfile.BuildID(f), []byte(k.buildID))
	if k.contents != 0 {
		same = int64(len(f.Data)) == k.size && raw.HashContents(f.Data) == k.contents
	} else if k.buildID == "" {
		same = k.isOnDisk()
	}
	if !same {
		f.Close()
		return nil, fmt.Errorf("%s has changed since it ran", k.path)
	}
	return f, nil
}
