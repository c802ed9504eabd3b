package engine

// Ping returns once the driver has answered, which shows that it is not stuck.
func (e *Engine) Ping() { e.ask(func() {}) }
