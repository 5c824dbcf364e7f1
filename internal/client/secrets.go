package client

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func isSecret(key string) bool {
	return slices.ContainsFunc(
		[]string{"password", "passphrase", "secret", "key.pem", "oauthbearer.config"},
		func(word string) bool { return strings.Contains(key, word) })
}

// redactor removes secrets from text that the client or a broker wrote.
type redactor struct {
	settings Settings

	mu     sync.Mutex
	tokens [2]string // the latest, and the one that open connections still use
}

func (r *redactor) learn(token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tokens = [2]string{token, r.tokens[0]}
}

func (r *redactor) text(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, value := range r.settings {
		if isSecret(key) {
			text = blot(text, value)
		}
	}
	return blot(blot(text, r.tokens[0]), r.tokens[1])
}

// blot also catches a long secret that the client's fixed buffers have cut short.
func blot(text, secret string) string {
	const mark, telling = "[redacted]", 32
	if secret == "" {
		return text
	}
	text = strings.ReplaceAll(text, secret, mark)
	if before, _, cut := strings.Cut(text, secret[:min(len(secret), telling)]); cut && len(secret) > telling {
		return before + mark
	}
	return text
}

// error returns err without secrets. A client error keeps its code.
func (r *redactor) error(err error) error {
	if err == nil {
		return nil
	}
	text := r.text(err.Error())
	if text == err.Error() {
		return err
	}
	if ke, ok := errors.AsType[kafka.Error](err); ok {
		return kafka.NewError(ke.Code(), text, ke.IsFatal())
	}
	return errors.New(text)
}
