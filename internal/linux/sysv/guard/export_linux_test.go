package guard

func UsesPtrace() bool {
	transport, _ := bestTransport()
	return transport == byPtrace
}
