# The second boot of lab/reboots: what was foreseen to stay down is down, and nothing else.
wrong=0
for name in $(cat /root/all); do
  # systemd breaks the cycle by dropping one of the two.
  units=("$name")
  [[ $name != hen && $name != egg ]] || units=(hen egg)
  state=up foreseen=up
  ! systemctl is-active "${units[@]}" | grep -qvx active || state=down
  ! grep -q "^$name " /root/foreseen || foreseen=down
  echo "$name: foreseen $foreseen, and is $state"
  [ $state = $foreseen ] || wrong=1
done

# A disk error then stops all writes, though the kernel still lists / as writable.
echo test >/sys/fs/ext4/vda/trigger_fs_error
sleep 1
hostmend why rsyslog --timeout 60s | grep -A2 'service-cannot-write:rsyslog$' || wrong=1
exit $wrong
