package host

import "errors"

// Listeners is not asked of the kernel on a Mac: see [Lsof].
func (realKernel) Listeners() ([]Listener, error) { return nil, errors.ErrUnsupported }
