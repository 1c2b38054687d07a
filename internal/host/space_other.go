//go:build !linux

package host

import "errors"

func (realDisk) Space(string) (Space, error) { return Space{}, errors.ErrUnsupported }
