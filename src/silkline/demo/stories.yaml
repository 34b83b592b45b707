# The articles of a made-up newspaper, by channel.
harbour:
  - path: /2026/03/02/night-ferry.html
    title: Night ferry returns in May
    text: >-
      The late crossing to the outer islands will run again from the first week of May, with a last boat at half past eleven.
      | The route was dropped two winters ago, when the older of the two vessels failed its hull survey and had to be sold.
      | Season tickets stay at last year's price, and bicycles travel free on every crossing after eight in the evening.
  - path: /2026/03/05/dredging.html
    title: Dredging closes the east basin
    text: >-
      The east basin will be closed for three weeks while a dredger lifts the silt that the autumn storms left behind.
      | Boats that moor there can use the visitors' pontoon without charge until the work is done and the depth is surveyed.
science:
  - path: /2026/03/03/eelgrass.html
    title: Eelgrass is spreading in the bay
    text: >-
      Divers have mapped four new hectares of eelgrass in the inner bay, the largest gain since the counts began.
      | The meadows shelter young cod and hold the sand in place, and they grow only where the water is clear enough for light.
      | The survey credits the new treatment works, which halved the nitrogen that the river carries to the sea.
  - path: /2026/03/06/tide-gauge.html
    title: 潮位站启用新的雷达测量仪
    language: zh
    encoding: gbk
    text: >-
      港口的潮位站本周启用了新的雷达测量仪，每分钟记录一次水位，数据会同时送到气象台和引航站。
      | 旧的浮子式仪器已经连续工作了四十年，今后将作为备用设备保留，以便比较两种方法的长期记录。
culture:
  - path: /2026/03/04/net-loft.html
    title: The net loft becomes a library
    text: >-
      The old net loft on the north quay opens as a library next month, with reading desks under the original roof beams.
      | Volunteers have catalogued six thousand donated books, among them the log books of the last sailing trawlers.
  - path: /2026/03/07/brass-band.html
    title: Brass band seeks a tuba
    text: >-
      The town band has a player for its second tuba but no instrument, since the last one fell from the carnival float.
      | Anyone with a tuba in the attic, in whatever state of repair, is asked to bring it to the hall on a practice night.
