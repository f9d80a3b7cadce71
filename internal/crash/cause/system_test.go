package cause

import (
	"testing"

	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/target"
)

func TestStandardLibrariesAreKnownByName(t *testing.T) {
	for link, want := range map[string]bool{
		"_ZN9__gnu_cxx6__stoaIlicJiEEET0_PFT_PKT1_PPS3_DpT2_EPKcS5_PmS9_": true,
		"_ZNRSt8optionalIiE5valueEv":                                      true,
		"_ZNKSs2atEm":                                                     true,
		"_Znwm":                                                           true,
		"_Z4nameIiESt6vectorIT_SaIS1_EEv":                                 false, // it only returns a type of std's
		"_ZN5Store4openEv":                                                false,
		"_ZN75_$LT$usize$u20$as$u20$core..slice..index..SliceIndex$LT$$u5b$T$u5d$$GT$$GT$5index17h0123456789abcdefE": true,
		"sync.(*WaitGroup).Add":             true,
		"internal/sync.(*Mutex).unlockSlow": true,
		"strings.Repeat":                    true,
		"main.login":                        false,
		"shop/strings.Repeat":               false,
		"go.example.org/shop.Pay":           false,
		"time":                              false,
	} {
		f := function{module: &target.Module{Name: "app"}, link: link, name: symname.WithoutParameters(symname.Demangle(link))}
		if f.isSystem() != want {
			t.Errorf("%s (%s): want %t", link, f.name, want)
		}
	}
	for name, want := range map[string]bool{
		"<alloc::vec::Vec<app::Item> as core::ops::index::Index<usize>>::index": true,
		"<&mut T as core::fmt::Display>::fmt":                                   true,
		"<[u8]>::copy_from_slice":                                               true,
		"<alloc::vec::Vec<T> as app::Pay>::pay":                                 false,
		"<&app::Item as core::ops::Add>::add":                                   false,
		"<app::Item>::pay":                                                      false,
	} {
		if isOfRust(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
