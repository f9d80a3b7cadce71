package config

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/bytesize"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// term is a symbol or a number, with its sign.
type term struct {
	graph.Symbol
	word       string
	isNegative bool
}

// evaluate adds and subtracts linker symbols and numbers. Addresses must cancel, as in
// "_estack - _sstack". An array from which no address is subtracted stands for its size.
func evaluate(expression string, g *graph.Graph) (int64, error) {
	terms, err := parseTerms(expression, g)
	if err != nil {
		return 0, err
	}
	needsAddresses := slices.ContainsFunc(terms, func(t term) bool { return t.IsAddress && (t.isNegative || t.Size == 0) })
	if !needsAddresses {
		for i, t := range terms {
			if t.IsAddress {
				terms[i].Symbol = graph.Symbol{Value: t.Size}
			}
		}
	}
	return sumOfSizes(terms)
}

func sumOfSizes(terms []term) (int64, error) {
	sum := new(big.Int)
	var address term // the last one
	surplus := 0     // of addresses that are added over those that are subtracted
	for _, t := range terms {
		operand, sign := new(big.Int).SetUint64(t.Value), 1
		if t.isNegative {
			operand, sign = operand.Neg(operand), -1
		}
		sum.Add(sum, operand)
		if t.IsAddress {
			address, surplus = t, surplus+sign
		}
	}
	// A number may be an address too, as in "_estack - 0x20000000". The sum is then far below the addresses.
	if surplus != 0 && sum.CmpAbs(new(big.Int).SetUint64(address.Value/2)) >= 0 {
		return 0, fmt.Errorf("%s is an address, and no size of a stack (subtract the other end of the stack, or name its array)", address.word)
	}
	if sum.Sign() < 0 || sum.Cmp(big.NewInt(mostBytes)) > 0 {
		return 0, fmt.Errorf("it comes to %d, which is no size of a stack", sum)
	}
	return sum.Int64(), nil
}

func parseTerms(expression string, g *graph.Graph) (terms []term, err error) {
	// With one more sign at the end, every term is followed by one.
	for rest, sign := expression+"+", byte('+'); rest != ""; {
		end := strings.IndexAny(rest, "+-")
		t := term{word: strings.TrimSpace(rest[:end]), isNegative: sign == '-'}
		t.Symbol, err = lookUpWord(t.word, g)
		if err != nil {
			return nil, err
		}
		terms = append(terms, t)
		sign = rest[end]
		rest = rest[end+1:]
	}
	return terms, nil
}

func lookUpWord(word string, g *graph.Graph) (graph.Symbol, error) {
	switch {
	case word == "" || strings.ContainsAny(word, " \t*/()"):
		return graph.Symbol{}, errors.New("write symbols and numbers with + or - between them")
	case word[0] >= '0' && word[0] <= '9':
		number, err := bytesize.Parse(word)
		return graph.Symbol{Value: number}, err
	case g.Symbol == nil:
		return graph.Symbol{}, fmt.Errorf("the symbol %s needs a linked program as input", word)
	}
	return g.Symbol(word)
}
