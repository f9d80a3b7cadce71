package config

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// evaluate adds and subtracts linker symbols and numbers.
func evaluate(expression string, g *graph.Graph) (int64, error) {
	sum := new(big.Int)
	for rest, sign := expression, byte('+'); ; {
		end := strings.IndexAny(rest+"+", "+-")
		number, err := term(strings.TrimSpace(rest[:end]), g)
		if err != nil {
			return 0, err
		}
		if operand := new(big.Int).SetUint64(number); sign == '+' {
			sum.Add(sum, operand)
		} else {
			sum.Sub(sum, operand)
		}
		if end == len(rest) {
			break
		}
		sign, rest = rest[end], rest[end+1:]
	}
	if sum.Sign() < 0 || sum.Cmp(big.NewInt(mostBytes)) > 0 {
		return 0, fmt.Errorf("it comes to %d, which is no size of a stack", sum)
	}
	return sum.Int64(), nil
}

func term(word string, g *graph.Graph) (uint64, error) {
	switch {
	case word == "" || strings.ContainsAny(word, " \t*/()"):
		return 0, errors.New("write symbols and numbers with + or - between them")
	case word[0] >= '0' && word[0] <= '9':
		return parseNumber(word)
	case g.Symbol == nil:
		return 0, fmt.Errorf("the symbol %s needs a linked program as input", word)
	}
	address, found := g.Symbol(word)
	if !found {
		return 0, fmt.Errorf("the program has no symbol %s", word)
	}
	return address, nil
}

// parseNumber reads a number as in a linker script: 1024, 0x400 or 1K.
func parseNumber(word string) (uint64, error) {
	digits, base, shift := strings.ToLower(word), 10, 0
	if rest, found := strings.CutSuffix(digits, "k"); found {
		digits, shift = rest, 10
	} else if rest, found := strings.CutSuffix(digits, "m"); found {
		digits, shift = rest, 20
	}
	if rest, found := strings.CutPrefix(digits, "0x"); found {
		digits, base = rest, 16
	}
	number, err := strconv.ParseUint(digits, base, 64-shift)
	if err != nil {
		return 0, fmt.Errorf("%s is not a number such as 1024, 0x400 or 1K", word)
	}
	return number << shift, nil
}
