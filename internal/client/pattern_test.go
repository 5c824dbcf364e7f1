package client

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPortablePatternMatchesWhatGoDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, typed := range []string{
		`a\d+`, `^a.*$`, `(?i)A-?b`, `[^a]{1,2}\.`, `a|b1|`, `(?:a|\w_)+?`, `\Qa.\E[[:digit:]-]`, `a\s*b`, `é|\pL1`, `(?P<x>a)*B`,
	} {
		got, err := ParsePattern(typed)
		require.NoError(t, err)
		posix := regexp.MustCompilePOSIX(got.String())
		want, matches := regexp.MustCompile("^(?:"+typed+")$"), 0
		for range 5000 {
			name := make([]byte, 1+rng.IntN(3))
			for i := range name {
				name[i] = "abB1._-"[rng.IntN(7)]
			}
			if want.Match(name) {
				matches++
			}
			require.Equal(t, want.Match(name), posix.Match(name), "%s as %s on %s", typed, got, name)
		}
		require.Positive(t, matches, typed)
	}
	_, err := ParsePattern(`a\b`)
	require.ErrorContains(t, err, "not supported")
}
