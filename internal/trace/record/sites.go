package record

import (
	"bytes"
	"fmt"
	"os"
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
	modules map[moduleKey]*calls.Module
}

// moduleKey is the same for all the processes that load one file.
type moduleKey struct {
	path, buildID string
	size          int64
	modified      time.Time
	contents      uint64
}

func (t *siteTable) known(n uint32) *calls.Site {
	if int(n) < len(t.sites) {
		return t.sites[n]
	}
	return nil
}

// learn reports false if the folder has no such site.
func (t *siteTable) learn(n uint32) bool {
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
	caller := t.place(site, 1)
	if caller.Module == nil {
		caller.IsUnmapped, caller.IsGenerated = site.StrayCaller == raw.Unmapped, site.StrayCaller == raw.Generated
	}
	t.sites[n] = t.builder.Site(t.place(site, 0), caller, t.place(site, 2))
	return true
}

func (t *siteTable) place(site *raw.Site, i int) calls.Place {
	m := t.folder.Module(site.Modules[i])
	if m == nil {
		return calls.Place{Address: site.Addresses[i]}
	}
	key := moduleKey{m.Path(), string(m.BuildID()), int64(m.Size), time.Unix(int64(m.ModifiedSeconds), int64(m.ModifiedNanos)), m.Contents()}
	if t.modules[key] == nil {
		f, err := key.open()
		if err != nil {
			t.warn(file.Loss{Reason: fmt.Sprintf("%v, so its functions have no names", err)})
		}
		t.modules[key] = t.builder.Module(key.path, f)
	}
	return calls.Place{Module: t.modules[key], Address: site.Addresses[i] - m.Bias, Bias: m.Bias}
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
		info, err := os.Stat(k.path)
		same = err == nil && info.Size() == k.size && info.ModTime().Equal(k.modified)
	}
	if !same {
		f.Close()
		return nil, fmt.Errorf("%s has changed since it ran", k.path)
	}
	return f, nil
}
