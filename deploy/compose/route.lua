-- Orthanc forwards each radiograph and CT slice to the node.
local wanted = {CR = true, DX = true, CT = true}

function OnStoredInstance(id, tags)
  if wanted[tags.Modality] then
    SendToModality(id, 'node')
  end
end
