//go:build !windows

package msi

import "errors"

// ReadInventory needs Windows.
func ReadInventory() (Inventory, error) { return Inventory{}, errors.ErrUnsupported }
