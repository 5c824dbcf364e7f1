package client

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// In bracket order: "-" is literal only at the end.
const topicAlphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

// ParsePattern compiles a Go regular expression to one that matches whole topic
// names, and whose String means the same to every engine that sees it. The
// client reads a pattern as POSIX, where \d silently matches no digit, and
// under group.protocol=consumer the broker reads it as RE2.
func ParsePattern(typed string) (*regexp.Regexp, error) {
	tree, err := syntax.Parse(typed, syntax.Perl)
	if err != nil {
		return nil, err
	}
	text, err := portable(tree.Simplify())
	if err != nil {
		return nil, err
	}
	return regexp.Compile("^(" + text + ")$")
}

func portable(re *syntax.Regexp) (string, error) {
	var parts []string
	for _, sub := range re.Sub {
		part, err := portable(sub)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			parts = append(parts, oneOf(func(c rune) bool {
				return c == r || re.Flags&syntax.FoldCase != 0 && strings.EqualFold(string(c), string(r))
			}))
		}
		return strings.Join(parts, ""), nil
	case syntax.OpCharClass:
		return oneOf(func(c rune) bool {
			for i := 0; i < len(re.Rune); i += 2 {
				if re.Rune[i] <= c && c <= re.Rune[i+1] {
					return true
				}
			}
			return false
		}), nil
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return ".", nil
	case syntax.OpBeginLine, syntax.OpBeginText:
		return "^", nil
	case syntax.OpEndLine, syntax.OpEndText:
		return "$", nil
	case syntax.OpEmptyMatch:
		return "@?", nil // no name has an "@"
	case syntax.OpNoMatch:
		return "@", nil
	case syntax.OpCapture, syntax.OpConcat:
		return strings.Join(parts, ""), nil
	case syntax.OpAlternate:
		return "(" + strings.Join(parts, "|") + ")", nil
	case syntax.OpStar:
		return "(" + parts[0] + ")*", nil
	case syntax.OpPlus:
		return "(" + parts[0] + ")+", nil
	case syntax.OpQuest:
		return "(" + parts[0] + ")?", nil
	}
	return "", errors.New(`\b and \B are not supported: name the characters instead`)
}

// oneOf lists characters instead of giving ranges, which depend on the locale.
func oneOf(accepts func(rune) bool) string {
	chars := strings.Map(func(c rune) rune {
		if accepts(c) {
			return c
		}
		return -1
	}, topicAlphabet)
	if len(chars) == 1 {
		return regexp.QuoteMeta(chars)
	} else if chars == "" {
		return "@"
	}
	return fmt.Sprintf("[%s]", chars)
}
