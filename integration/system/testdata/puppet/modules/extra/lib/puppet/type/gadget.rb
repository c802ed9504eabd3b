# A type that tend has no kind for. It passes refreshes on.
Puppet::Type.newtype(:gadget) do
  newparam(:name)
  newparam(:colour)
  def refresh; end
end
