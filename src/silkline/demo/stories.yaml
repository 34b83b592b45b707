# The articles of a made-up newspaper, by channel.
# Each line of a text is a paragraph, or after "## " a heading. [words](name) links to the article of that name.
nature:
  2026/03/08/meadow:
    title: How the bay got its meadow back
    text: |
      ## A floor of bare mud
      Forty years ago eelgrass covered the inner bay from the lighthouse to the river mouth, and at low water it lay across the flats like combed hair.
      Then the town doubled in size while its drains stayed as they were, and every summer the water turned a little greener and let through a little less light.
      The last patch of eelgrass was recorded off the coal quay, and within three winters the waves had carried away the sand that its roots had held.
      With the meadow went the young cod that hid in it, the geese that grazed it, and in the end the small boats that had lived on both.
      ## Clearing the water
      The first attempts at planting failed, because no seedling could live on a seabed where a diver could not see a hand held at arm's length.
      What changed the bay was the [new treatment works](treatment-works), which halved the nitrogen that the river carries down to the sea.
      A reef of [native oysters](oysters) did the rest, since each of them strains several buckets of water a day and leaves it clearer than it came.
      By the fourth summer a white plate lowered from the pier could be seen at five metres, which is deeper than eelgrass needs to grow.
      ## Sowing by hand
      Volunteers gathered flowering shoots of eelgrass from a cove up the coast, and kept them in tanks until the ripe seed dropped to the bottom.
      They spooned the seed into small hessian bags, tied the bags along a rope, and walked the rope out across the mud on the lowest tides of autumn.
      Crabs ate most of the first sowing, but about one bag in twelve came up, and those few plants have been creeping outward ever since.
      The [latest survey](eelgrass) found pipefish, cuttlefish eggs and young cod among the leaves, and [the seals](seals) have noticed them too.
  2026/03/03/eelgrass:
    title: Eelgrass is spreading in the bay
    text: |
      Divers have mapped four new hectares of eelgrass in the inner bay, the largest gain since the counts began.
      The meadows shelter young cod and hold the sand in place, and they grow only where the water is clear enough for light.
      Most of the new growth lies beside the [oyster reef](oysters), on ground that was [sown by hand](meadow) six years ago.
  2026/03/04/oysters:
    title: Native oysters breed on the new reef
    text: |
      Young oysters no bigger than a fingernail have been found on the reef off the north quay, the first to be born in the bay for a century.
      The reef was built from shells that the town's restaurants saved, and stocked with ten thousand adult oysters from a hatchery.
      Oysters filter the water as they feed, which helps the [eelgrass meadow](meadow) next door. Gathering them is still forbidden.
  2026/03/05/seals:
    title: A record year for seal pups
    text: |
      The winter count found ninety grey seal pups on the outer skerries, twenty more than in any earlier year.
      The seals hunt along the edge of the [eelgrass](meadow), where fish have become plentiful again.
      Wardens ask boats to keep two hundred metres off, since a frightened seal may leave her pup before it can swim.
  2026/03/06/terns:
    title: A raft is moored for the terns
    text: |
      A raft covered in shingle has been moored in the lagoon, to give terns a place to nest where foxes cannot follow.
      The terns arrive in late April and feed their chicks on sand eels, which they catch over the shallows and the [eelgrass](meadow).
      Last year a spring tide washed every nest off the beach, and the colony raised no young at all.
  2026/03/07/seagrass-zh:
    title: 海草床重回内湾
    language: zh
    encoding: gbk
    text: |
      潜水员今年在内湾记录到四公顷新的海草，这是开始调查以来增长最多的一年。
      海草为幼鱼提供藏身之处，也能固定海底的泥沙。志愿者计划秋天继续播种，让[海草床](meadow)延伸到河口。
harbour:
  2026/03/02/night-ferry:
    title: Night ferry returns in May
    text: |
      The late crossing to the outer islands will run again from the first week of May, with a last boat at half past eleven.
      The route was dropped two winters ago, when the older of the two vessels failed its hull survey and had to be sold.
      Season tickets stay at last year's price, and bicycles travel free on every crossing after eight in the evening.
  2026/03/05/dredging:
    title: Dredging closes the east basin
    text: |
      The east basin will be closed for three weeks while a dredger lifts the silt that the autumn storms left behind.
      Boats that moor there can use the visitors' pontoon without charge until the work is done and the depth is surveyed.
      The [ferry](night-ferry) keeps its berth and its timetable.
  2026/03/06/moorings:
    title: Floating chains spare the eelgrass
    text: |
      Thirty moorings in the inner bay are getting floats that lift their chains clear of the seabed.
      A dragging chain scours a bare circle in the [eelgrass](meadow) as the boat swings, and the circles can be seen from the air.
      Where the floats were tried last year, eelgrass has already closed half of each scar and young fish have moved in.
  2026/03/07/crane:
    title: The old crane gets a coat of paint
    text: |
      Scaffolding has gone up around the steam crane on the coal quay, which last lifted a cargo sixty years ago.
      Painters scraped through nine layers before they reached the original dark red, and that is the colour it will wear again.
      The quay stays open, except while the [dredger](dredging) is alongside.
town:
  2026/03/04/net-loft:
    title: The net loft becomes a library
    text: |
      The old net loft on the north quay opens as a library next month, with reading desks under the original roof beams.
      Volunteers have catalogued six thousand donated books, among them the log books of the last sailing trawlers.
  2026/03/07/brass-band:
    title: Brass band seeks a tuba
    text: |
      The town band has a player for its second tuba but no instrument, since the last one fell from the carnival float.
      Anyone with a tuba in the attic, in whatever state of repair, is asked to bring it to the [library](net-loft) on a practice night.
  2026/03/02/treatment-works:
    title: Treatment works opens its gates for a day
    text: |
      Visitors can walk through the treatment works on Saturday, from the screens at the inlet to the reed beds at the far end.
      Tours leave on the hour and take forty minutes. Stout shoes are advised, and the engineers promise that it smells less than people fear.
  2026/03/03/market:
    title: Friday market moves to the square
    text: |
      The Friday market leaves the station car park after Easter and returns to the square, where it was held until the road was widened.
      Stallholders will get power points and a water tap, and buses will stop outside the [library](net-loft) while the square is closed.
sport:
  2026/03/01/rowing:
    title: Rowers win the winter league by a length
    text: |
      The harbour crew took the last race of the winter league by a single length, after trailing at both turning buoys.
      They rowed in a borrowed boat, because their own is still drying out in the shed behind the [old crane](crane).
  2026/03/08/football:
    title: Fog stops the derby at half time
    text: |
      The derby was abandoned at one goal each on Sunday, when the referee could no longer see either end of the pitch from the middle.
      It will be played again in April. The visiting goalkeeper stayed at his post for ten minutes before anybody thought to tell him.
