package symname

import (
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// Each pair is a symbol and its name, or "" if it stays as it is.
var (
	mangledNames = [][2]string{
		{"main", ""}, {"a__b", ""}, {"f.isra.0", ""}, {"_start", ""}, {"_Z", ""}, {"_Z3f", ""}, {"_R", ""},
		{"_Z1fv.Foo", ""}, {"memcpy@@GLIBC_2.14", ""}, {"_GLOBAL__sub_I_a.cc", ""},
		{"_ZN4shop4Cart3payEi", "shop::Cart::pay(int)"},
		{"_ZNSs4sizeEv", "std::string::size()"},
		{"_Z3maxIiET_S0_S0_", "int max<int>(int, int)"},
		{"_Z1fv.isra.0.cold", "f() [clone .isra.0] [clone .cold]"},
		{"_Z1fv@@V1", "f()@@V1"},
		{"_Z1fv.cold@plt", "f() [clone .cold]@plt"},
		{"._Z1fv", ".f()"},
		{"_GLOBAL__I__Z1fv", "global constructors keyed to f()"},
		{"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
		{"_ZN4core3ptr13drop$LT$T$GT$17h0123456789abcdefE.llvm.123", "core::ptr::drop<T>"},
		{"_ZN4shop6_flush17h0123456789abcdefE", "shop::_flush"},
		{"_ZN5_shop10_$LT$T$GT$5__put17h0123456789abcdefE", "_shop::<T>::__put"},
		{"_Z4moveIiEN4onlyIXsr4tinyIT_EE3yesEvE4typeEPS1_S4_", "only<tiny<int>::yes, void>::type move<int>(int*, int*)"},
		{"_Z4moveIiEN4onlyIXsr4tinyIT_E3yesEvE4typeEPS2_S6_", "only<tiny<int>::yes, void>::type move<int>(int*, int*)"},
		{"_Z3getIJEEv5tupleIJiDpT_EE", "void get<>(tuple<int>)"},
		{"_ZN3isr4initEv", "isr::init()"},
		{"_RNvCs15kBYyAo9fc_4shop3pay", "shop::pay"},
		{"_RNCNCNvC4shop3pay00", "shop::pay::{closure#0}::{closure#0}"},
		{"_RNvNCNvC4shop3pay03MIN", "shop::pay::{closure#0}::MIN"},
		{"_RINvC4shop3mapNCNCNvB2_3pay00NtB2_4CartRBr_E", "shop::map::<shop::pay::{closure#0}::{closure#0}, shop::Cart, &shop::Cart>"},
		{"_RINvC4shop1fAhj4_TShPlEFG_UKCRL0_eEuDNtB2_1Tp1AlEL_E", "shop::f::<[u8; 4], ([u8], *const i32), for<'a> unsafe extern \"C\" fn(&'a str), dyn shop::T<A = i32>>"},
		{"_RNcNtNtC4shop4Item4Book0", "shop::Item::Book"},
		{"_RNvB9_1f", ""}, {"_RNvC4shop9pay", ""},
		{"_RINvC4shop3maxlE.llvm.12", "shop::max::<i32>"},
	}
	adaNames = [][2]string{
		{"_ada_main", "main"}, {"_ada_shop__pay", "shop.pay"}, {"shop__add_1", "shop.add_1"},
		{"a__b__2", "a.b"}, {"a__b__2_1", "a.b"}, {"a__b__2Xb", "a.b"}, {"a__bXnb", "a.b"}, {"a__b.3", "a.b"},
		{"a__Oadd", `a."+"`}, {"a__One__2", `a."/="`}, {"a__Oexpon", `a."**"`},
		{"a__tTKB", "a.t"}, {"a__tTK__x", "a.t.x"}, {"a__pP", "a.p"}, {"a__pN", "a.p"},
		{"a__e_E3s", "a.e"}, {"a__e_B3s", "a.e"},
		{"a__tSR", "a.t'Read"}, {"a__tSW__2", "a.t'Write"}, {"a__tDF", "a.t.Finalize"}, {"a__tDA__2", "a.t.Adjust"},
		{"a__tDFXn", "a.t.Finalize"}, {"a___assignXn", `a.":="`},
		{"a___elabb", "a'Elab_Body"}, {"a___elabs", "a'Elab_Spec"}, {"a___size__2", "a'Size"}, {"a___assign", `a.":="`},
		{"A", ""}, {"a_", ""}, {"a__", ""}, {"a__B", ""}, {"a__eE", ""}, {"a__tIP", ""}, {"a__b___XE", ""},
		{"Oadd", ""}, {"a__Oaddx", ""}, {"a__tSRx", ""}, {"a__e_E3", ""}, {"a__b.", ""}, {"_ada_", ""}, {"__gnat_malloc", ""},
	}
)

func check(t *testing.T, demangle func(string) string, pairs [][2]string) {
	t.Helper()
	for _, pair := range pairs {
		symbol, want := pair[0], pair[1]
		if want == "" {
			want = symbol
		}
		if got := demangle(symbol); got != want {
			t.Errorf("%s gave %s, want %s", symbol, got, want)
		}
	}
}

func TestName(t *testing.T) {
	check(t, Demangle, mangledNames)
	check(t, Demangle, [][2]string{{"", ""}, {"_ada_shop__pay", "shop.pay"}, {"_ada_X", ""}})
}

// c++filt drops the first digit of these, so the names are llvm-cxxfilt's.
func TestWideRustConstants(t *testing.T) {
	check(t, Demangle, [][2]string{{
		"_RINvC4shop4spanKnn80000000000000000000000000000000_Ko10000000000000001_Ky10_EB2_",
		"shop::span::<-0x80000000000000000000000000000000, 0x10000000000000001, 16>",
	}})
}

func TestAda(t *testing.T) {
	check(t, DemangleAda, adaNames)
	// c++filt gives up on these.
	check(t, DemangleAda, [][2]string{
		{"", ""},
		{"a__b.cold", "a.b [clone .cold]"},
		{"a__b.4.isra.0.cold", "a.b [clone .isra.0] [clone .cold]"},
		{"a__b@@V1", "a.b@@V1"},
	})
}

func TestAgainstCxxfilt(t *testing.T) {
	d := testkit.NewDir(t)
	for style, pairs := range map[string][][2]string{"auto": mangledNames, "gnat": adaNames} {
		var symbols strings.Builder
		for _, pair := range pairs {
			symbols.WriteString(pair[0] + "\n")
		}
		d.Write("symbols", symbols.String())
		// Only in a stream does c++filt look past a version.
		theirs := strings.Split(d.Run("sh", "-c", `"$0" -i -s $1 <symbols`, testkit.Tool(t, "c++filt"), style), "\n")
		for i, pair := range pairs {
			unchanged := theirs[i] == pair[0] || strings.HasPrefix(theirs[i], "<")
			if theirs[i] != pair[1] && (pair[1] != "" || !unchanged) {
				t.Errorf("%s: c++filt gives %s, we %q", pair[0], theirs[i], pair[1])
			}
		}
	}
}

func TestHugeNamesStayMangled(t *testing.T) {
	// Each parameter is a template of the one before it, twice over.
	doubling := "_Z1f1A1BIS_S_E"
	for i := 1; i < 35; i++ {
		previous := "S" + strings.ToUpper(strconv.FormatInt(int64(i), 36)) + "_"
		doubling += "S0_I" + previous + previous + "E"
		if i == 2 && !strings.HasPrefix(Demangle(doubling), "f(A, B<A, A>, B<B<A, A>, B<A, A> >") {
			t.Fatalf("%s gave %s", doubling, Demangle(doubling))
		}
	}
	for _, symbol := range []string{doubling, "_Z1f" + strings.Repeat("P", 1<<20) + "i"} {
		if got := Demangle(symbol); got != symbol {
			t.Errorf("%.30s... gave %d bytes", symbol, len(got))
		}
	}
}

func FuzzName(f *testing.F) {
	for _, pair := range mangledNames {
		f.Add(pair[0])
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		if got := Demangle(symbol); (symbol != "" && got == "") || len(got) > 1<<longestNameBits+10*len(symbol) {
			t.Errorf("%q gave %d bytes", symbol, len(got))
		}
	})
}

func FuzzAda(f *testing.F) {
	for _, pair := range adaNames {
		f.Add(pair[0])
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		if got := DemangleAda(symbol); got != symbol && (got == "" || !isLower(got[0])) {
			t.Errorf("%q gave %q", symbol, got)
		}
	})
}
