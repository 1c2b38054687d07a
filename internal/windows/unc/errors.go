package unc

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
)

// A Stage is one step on the way to a file on a share.
type Stage int

// The stages, in order.
const (
	AtPath Stage = iota + 1
	AtName
	AtConnection
	AtLogon
	AtShare
	AtFile
)

func (s Stage) String() string {
	return [...]string{"", "path", "name", "connection", "logon", "share", "file"}[s]
}

// A Code is a Win32 error. 0 is success.
type Code uint32

// The codes that a caller tells apart by more than their stage.
const (
	FileNotFound  Code = 2
	PathNotFound  Code = 3
	AccessDenied  Code = 5
	BadNetPath    Code = 53
	NetworkDenied Code = 65
	BadNetName    Code = 67
	GuestBlocked  Code = 1272
	Timeout       Code = 1460
	GuestUnsigned Code = 0xC05D0003
)

// An Error is what a Win32 error means when a file on a share gives it.
type Error struct {
	Code Code
	// Name is winerror.h's, and Text the telling part of the English message.
	Name, Text string
	Stage      Stage
	// AnyAccount marks an error that every account on this computer would meet.
	AnyAccount bool
	// Cause is a clause and Remedy an order, both with no full stop.
	Cause, Remedy string
}

// Explain returns what a code means. For one that is not in [Errors], Stage is 0.
func (c Code) Explain() Error {
	if i := slices.IndexFunc(Errors, func(e Error) bool { return e.Code == c }); i >= 0 {
		return Errors[i]
	}
	return Error{Code: c, Cause: "Windows gave an error that hostmend does not know", Remedy: fmt.Sprintf("look it up with `net helpmsg %d`", uint32(c))}
}

// String gives "error 5 (Access is denied)".
func (c Code) String() string {
	number := fmt.Sprintf("error %d", uint32(c))
	if c >= 1<<31 {
		number = fmt.Sprintf("error %#x", uint32(c))
	}
	if text := c.Explain().Text; text != "" {
		return number + " (" + text + ")"
	}
	return number
}

// Denied reports whether an access list refused the account.
func (c Code) Denied() bool { return c == AccessDenied || c == NetworkDenied }

// Missing reports whether there is no such file or folder.
func (c Code) Missing() bool { return c == FileNotFound || c == PathNotFound }

// Guest reports whether this computer refused a guest logon.
func (c Code) Guest() bool { return c == GuestBlocked || c == GuestUnsigned }

// NotThere reports whether err says that there is no such file. Go says so of a
// server that cannot be reached too, which tells nothing about its files.
func NotThere(err error) bool {
	return errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.Errno(BadNetPath))
}

const (
	checkServer    = "check that the server is up, and that TCP port 445 is open from here"
	checkName      = "correct the path, or put the file back"
	grantRead      = "grant the account read access to both the share and the file, or stage the file"
	repairTrust    = "run `Test-ComputerSecureChannel -Repair -Credential (Get-Credential)` in an elevated PowerShell"
	findController = "find out why with `nltest /dsgetdc:`; the DNS servers must be the domain's"
	allowSigning   = "enable SMB signing on the server; do not turn it off here"
	noGuests       = "give the share real accounts, or stage the file; do not allow guests or turn signing off"
	askDirectory   = "ask the domain's administrators to repair the account"
)

// Errors is from Microsoft's "System Error Codes" and [MS-ERREF], and its pages
// on SMB signing, guest logons, Kerberos and DFS.
var Errors = []Error{
	{123, "ERROR_INVALID_NAME", "The filename, directory name, or volume label syntax is incorrect", AtPath, true,
		"Windows does not accept it as a path", `write it as \\server\share\file`},
	{161, "ERROR_BAD_PATHNAME", "The specified path is invalid", AtPath, true,
		"Windows does not accept it as a path", `write it as \\server\share\file`},

	{51, "ERROR_REM_NOT_LIST", "Windows cannot find the network path", AtConnection, true, "the server does not answer", checkServer},
	{BadNetPath, "ERROR_BAD_NETPATH", "The network path was not found", AtConnection, true, "the server was not found, or does not answer", checkServer},
	{59, "ERROR_UNEXP_NET_ERR", "An unexpected network error occurred", AtConnection, true, "the connection broke", checkServer},
	{64, "ERROR_NETNAME_DELETED", "The specified network name is no longer available", AtConnection, true,
		"the server dropped the connection", "look in the server's log, and at any firewall between"},
	{71, "ERROR_REQ_NOT_ACCEP", "No more connections can be made to this remote computer", AtConnection, true,
		"the server is at its limit of connections", "raise the share's limit, or serve the file from a server edition of Windows"},
	{121, "ERROR_SEM_TIMEOUT", "The semaphore timeout period has expired", AtConnection, true, "the server stopped answering", checkServer},
	{384, "ERROR_SMB1_NOT_AVAILABLE", "Your system requires SMB2 or higher", AtConnection, true,
		"the server speaks only SMB 1", "enable SMB 2 or later on the server; do not install SMB 1 here"},
	{1203, "ERROR_NO_NET_OR_BAD_PATH", "The network path was either typed incorrectly", AtConnection, true,
		"no network provider took the path", "check the path, and that the Workstation service runs"},
	{1222, "ERROR_NO_NETWORK", "The network is not present or not started", AtConnection, true,
		"this computer's network is down, or not up yet", "check the network, and that the Workstation service runs"},
	{1225, "ERROR_CONNECTION_REFUSED", "The remote computer refused the network connection", AtConnection, true, "the server refuses connections", checkServer},
	{1231, "ERROR_NETWORK_UNREACHABLE", "The network location cannot be reached", AtConnection, true, "there is no route to the server's network", checkServer},
	{1232, "ERROR_HOST_UNREACHABLE", "The network location cannot be reached", AtConnection, true, "there is no route to the server", checkServer},
	{Timeout, "ERROR_TIMEOUT", "This operation returned because the timeout period expired", AtConnection, true,
		"the server did not answer within the time limit", checkServer + "; if it is only slow, raise --timeout"},

	{86, "ERROR_INVALID_PASSWORD", "The specified network password is not correct", AtLogon, false,
		"the server does not accept the account's password", "use an account that the server knows, or stage the file"},
	{1219, "ERROR_SESSION_CREDENTIAL_CONFLICT", "Multiple connections to a server or shared resource by the same user", AtLogon, false,
		"this logon session is already connected to the server under another name", "list its connections with `net use`, and remove the other"},
	{1240, "ERROR_LOGIN_WKSTA_RESTRICTION", "The account is not authorized to log in from this station", AtLogon, false,
		"this computer and the server disagree about SMB signing", allowSigning},
	{1244, "ERROR_NOT_AUTHENTICATED", "The operation being requested was not performed because the user has not been authenticated", AtLogon, false,
		"the session has no credentials to show", "use an account that the server knows, or stage the file"},
	{1265, "ERROR_DOWNGRADE_DETECTED", "The system cannot contact a domain controller to service the authentication request", AtLogon, true,
		"no domain controller gave a Kerberos ticket", findController},
	{GuestBlocked, "ERROR_SMB_GUEST_LOGON_BLOCKED", "You can't access this shared folder because your organization's security policies block unauthenticated guest access", AtLogon, false,
		"the server offers the account only a guest logon, which this computer refuses", noGuests},
	{GuestUnsigned, "STATUS_SMB_GUEST_LOGON_BLOCKED_SIGNING_REQUIRED", "An extended error has occurred", AtLogon, false,
		"the server offers the account only a guest logon, which cannot be signed as this computer requires", noGuests},
	{1311, "ERROR_NO_LOGON_SERVERS", "There are currently no logon servers available", AtLogon, true, "no domain controller answers", findController},
	{1312, "ERROR_NO_SUCH_LOGON_SESSION", "A specified logon session does not exist", AtLogon, false,
		"the session has no credentials for a second hop, as in WinRM or SSH with a key", "copy the file to this computer first"},
	{1326, "ERROR_LOGON_FAILURE", "The user name or password is incorrect", AtLogon, false,
		"the server does not know the account, or not by that password", "for a computer's account, " + repairTrust + "; if the server is outside the domain, stage the file"},
	{1327, "ERROR_ACCOUNT_RESTRICTION", "Account restrictions are preventing this user from signing in", AtLogon, false, "a policy restricts the account", askDirectory},
	{1330, "ERROR_PASSWORD_EXPIRED", "The password for this account has expired", AtLogon, false, "the account's password has expired", askDirectory},
	{1331, "ERROR_ACCOUNT_DISABLED", "This user can't sign in because this account is currently disabled", AtLogon, false,
		"the account is disabled, or the server took it for its disabled guest", askDirectory + "; do not enable the guest"},
	{1385, "ERROR_LOGON_TYPE_NOT_GRANTED", "Logon failure: the user has not been granted the requested logon type at this computer", AtLogon, false,
		"the server's policy denies the account network logons", `ask the server's owner for the right "Access this computer from the network"`},
	{1396, "ERROR_WRONG_TARGET_NAME", "The target account name is incorrect", AtLogon, true,
		"Kerberos knows this name as another computer's, as happens with an alias or a stale DNS record",
		"use the server's own name, or register the alias there with `netdom computername SERVER /add:ALIAS`"},
	{1398, "ERROR_TIME_SKEW", "There is a time and/or date difference between the client and server", AtLogon, true,
		"the clocks are too far apart for Kerberos", "run `w32tm /resync`, here and on the server"},
	{1787, "ERROR_NO_TRUST_SAM_ACCOUNT", "The security database on the server does not have a computer account for this workstation trust relationship", AtLogon, false,
		"the domain has lost a computer's account: this one's, or the server's", "restore that account, or join the domain again"},
	{1789, "ERROR_TRUSTED_RELATIONSHIP_FAILURE", "The trust relationship between this workstation and the primary domain failed", AtLogon, true,
		"a machine password is broken: this computer's, or the server's", repairTrust + ", here and then on the server"},
	{1808, "ERROR_NOLOGON_WORKSTATION_TRUST_ACCOUNT", "The account used is a computer account", AtLogon, false,
		"the server refuses a computer's account over NTLM, which an IP address or an alias forces", "use the server's own name, so that Kerberos is used"},
	{1909, "ERROR_ACCOUNT_LOCKED_OUT", "The referenced account is currently locked out", AtLogon, false, "the account is locked out", askDirectory},
	{1937, "ERROR_NTLM_BLOCKED", "Authentication failed because NTLM authentication has been disabled", AtLogon, false,
		"NTLM is blocked, and an IP address or an alias rules out Kerberos", "use the server's own name; do not allow NTLM again"},
	{0x80090006, "NTE_BAD_SIGNATURE", "Invalid Signature", AtLogon, true, "this computer requires SMB signing, and the server does not sign", allowSigning},
	{0xc000a000, "STATUS_INVALID_SIGNATURE", "The cryptographic signature is invalid", AtLogon, true,
		"this computer requires SMB signing, and the server does not sign", allowSigning},

	{BadNetName, "ERROR_BAD_NET_NAME", "The network name cannot be found", AtShare, true,
		"the server has no share of that name", "correct the path; `net view \\\\SERVER /all` lists the shares"},
	{NetworkDenied, "ERROR_NETWORK_ACCESS_DENIED", "Network access is denied", AtShare, false,
		"the share refuses the account, or a hardened UNC path's demand for Kerberos was not met", grantRead},
	{1168, "ERROR_NOT_FOUND", "Element not found", AtShare, true,
		"the DFS namespace gave no target", "compare `dfsutil cache referral` with the namespace's folder targets"},
	{1351, "ERROR_CANT_ACCESS_DOMAIN_INFO", "Configuration information could not be read from the domain controller", AtShare, false,
		"the DFS namespace could not be read from the domain", findController},

	{FileNotFound, "ERROR_FILE_NOT_FOUND", "The system cannot find the file specified", AtFile, true, "there is no such file", checkName},
	{PathNotFound, "ERROR_PATH_NOT_FOUND", "The system cannot find the path specified", AtFile, true, "there is no such folder", checkName},
	{AccessDenied, "ERROR_ACCESS_DENIED", "Access is denied", AtFile, false, "the share's or the file's access list refuses the account", grantRead},
}
