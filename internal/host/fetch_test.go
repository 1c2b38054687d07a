package host

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestStatusOfFollowsNoRedirectAndKeepsThePassword(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/down", http.StatusFound)
		case "/hangs":
			<-r.Context().Done()
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	for page, want := range map[string]int{"/moved": http.StatusFound, "/down": http.StatusServiceUnavailable} {
		if got, err := StatusOf(t.Context(), time.Minute, server.URL+page); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", page, got, err, want)
		}
	}
	_, err := StatusOf(t.Context(), 10*time.Millisecond, server.URL+"/hangs?token=hunter2")
	if !errors.Is(err, ErrNoAnswer) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a page that hangs gave %v", err)
	}
}
