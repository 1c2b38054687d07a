package host

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// StatusOf asks for a URL that the user has named, and returns the status of the answer.
// It follows no redirect and uses no proxy. An error does not repeat the URL, which may hold a password.
func StatusOf(ctx context.Context, limit time.Duration, address string) (int, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, ErrNoAnswer)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	request.Header.Set("User-Agent", "hostmend")
	client := http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return 0, failed.Err
	}
	return response.StatusCode, response.Body.Close()
}
